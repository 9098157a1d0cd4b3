import { mkdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { create } from 'tar';
import { writeState } from './write-state.mjs';

/*
 * Usage: node scripts/release-fixture/main.mjs BUILD FILE.tar.gz
 * Has a build of sal write a state directory and a backup, and packs them for `test/storage/released-state.test.ts`.
 */

const [build, archive] = process.argv.slice(2).map((path) => resolve(path));
if (!archive) {
  console.error('Give the directory of a build, and the archive to write.');
  process.exit(2);
}

// The ledger records this path, so it says nothing of the machine. `mkdir` refuses one that is in use.
const top = '/tmp/sal-fixture';
mkdirSync(top);
try {
  await writeState(build, top);
  // The reserve is megabytes of filler, and each start makes it anew. An archive can hold no socket or pipe.
  const isKept = (path) => !/^state\/(reserve|tmp\/.*|sal\.sock)$/.test(path);
  const options = { file: archive, cwd: top, gzip: { level: 9 }, filter: isKept, sync: true };
  create(options, ['state', 'backup', 'replies.json']);
  console.log(`Wrote ${archive} with ${join(build, 'dist/cli/sal.cjs')}.`);
} finally {
  rmSync(top, { recursive: true });
}
