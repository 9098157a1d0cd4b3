import { statSync } from 'node:fs';
import { SalError } from '../base/errors.js';
import type { FileContext } from './context.js';
import { totalBytes, treeDigest } from './entries.js';
import type { GitFacts } from './git/facts.js';
import { HashCache } from './hash-cache.js';
import { readSteadily } from './read-steadily.js';
import type { ScannedEntry } from './scan.js';
import { type Source, scanSource } from './scan-source.js';
import type { Secrets } from './secret-guard.js';
import { requireSpace } from './size-budget.js';
import { reuseArtifact, storeArtifact } from './store-artifact.js';

export interface Capture {
  digest: string;
  files: number;
  bytes: number;
  reused: boolean;
  git?: GitFacts;
  warnings: string[];
}

type Request = Source & { secrets?: Secrets };

const tries = 3;
const warningsShown = 20;

/** Stores a directory as an artifact, unless one with the same content is stored already. */
export async function capture(context: FileContext, source: Request): Promise<Capture> {
  if (!statSync(source.source, { throwIfNoEntry: false })?.isDirectory()) {
    throw new SalError('invalid_input', `The directory ${source.source} no longer exists.`);
  }
  for (let attempt = 1; ; attempt++) {
    try {
      return await captureOnce(context, source);
    } catch (error) {
      if (!(error instanceof SalError && error.details?.unsteady) || attempt === tries) {
        throw error;
      }
    }
  }
}

async function captureOnce(context: FileContext, source: Request): Promise<Capture> {
  const cache = new HashCache(context.paths, source.source);
  const { entries, git, tracked_ignored, warnings } = await scanSource(context, source);
  const files = entries.filter((entry) => entry.type === 'file');
  cache.fill(files);
  let digest = digestIfCheap(entries, files);
  const reused = digest !== undefined && reuseArtifact(context, digest);
  // There must be room for a root as well, or the job would be accepted only to block.
  requireSpace(context.paths.state, entries, reused ? 1 : 2);
  if (digest === undefined || !reused) {
    digest = storeArtifact(context, entries, { tracked_ignored }, source.secrets);
  }
  cache.save(files);
  const more = warnings.length - warningsShown;
  const shown = more > 0 ? [...warnings.slice(0, warningsShown), `There are ${more} more like these.`] : warnings;
  return { digest, files: files.length, bytes: totalBytes(files), reused, git, warnings: shown };
}

/** Where most hashes are unknown, it is quicker to hash while storing than to read everything twice. */
function digestIfCheap(entries: ScannedEntry[], files: ScannedEntry[]): string | undefined {
  const unknown = files.filter((file) => file.sha256 === undefined);
  const isMuch = unknown.length > files.length / 4 || totalBytes(unknown) > totalBytes(files) / 4;
  if (isMuch && HashCache.isWorthKeeping(unknown)) {
    return undefined;
  }
  for (const file of unknown) {
    readSteadily(file);
  }
  return treeDigest(entries);
}
