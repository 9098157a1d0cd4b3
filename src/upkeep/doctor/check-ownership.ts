import { lstatSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { shellQuote } from '../../base/shell-words.js';
import type { StatePaths } from '../../base/state-paths.js';
import { listDirectory } from '../../storage/list-directory.js';
import { fine, someOf, type Verdict, warning } from './finding.js';

/** A copy or an edit under sudo leaves files that the daemon's own account can't open. */
export function checkOwnership({ state }: StatePaths): Verdict {
  const owner = statSync(state, { throwIfNoEntry: false })?.uid;
  const foreign = listDirectory(state).filter((name) => {
    const stats = lstatSync(join(state, name), { throwIfNoEntry: false });
    return stats && stats.uid !== owner && !stats.isSymbolicLink() && name !== 'lost+found';
  });
  if (foreign.length === 0) {
    return fine("The state directory's files belong to its owner.");
  }
  return warning(
    `These don't belong to the owner of ${state}: ${someOf(foreign)}.`,
    `Run \`sudo chown -R ${owner} ${shellQuote(state)}\`.`,
  );
}
