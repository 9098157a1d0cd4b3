import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { statePaths } from '../../dist/base/state-paths.js';
import { capture } from '../../dist/workspace/capture.js';
import { projectRoot, scratchDirectory } from './files.ts';

/** The paths of the packs of a state directory or a backup. */
export const packsOf = (top) => readdirSync(join(top, 'packs')).map((name) => join(top, 'packs', name));

export const packedBytes = (top) => packsOf(top).reduce((sum, pack) => sum + statSync(pack).size, 0);

/** Changes one byte of `text` in each pack that holds it. */
export function spoil(top, text) {
  for (const pack of packsOf(top)) {
    writeFileSync(pack, readFileSync(pack, 'latin1').replace(text, `!${text.slice(1)}`), 'latin1');
  }
}

/** A directory with what `tar` makes of `sal artifacts export`. */
export function exported(host, digest) {
  const directory = scratchDirectory();
  const command = [process.execPath, join(projectRoot, 'dist/cli/sal.cjs'), '--state', host.state];
  execFileSync('sh', ['-c', '"$@" | tar -xpf -', 'sh', ...command, 'artifacts', 'export', digest], {
    cwd: directory,
    env: { ...process.env, LC_ALL: 'C.UTF-8' },
    stdio: 'pipe',
  });
  return directory;
}

/** A state directory for operations on files, which run in the test's own thread. */
export function openStore(directory = scratchDirectory()) {
  const paths = statePaths(join(directory, 'state'));
  for (const path of [paths.scratch, paths.artifacts, paths.packs, paths.roots, paths.spares, paths.cache]) {
    mkdirSync(path, { recursive: true });
  }
  const limits = { maxBytes: 2 ** 40, maxFiles: 100_000, spares: 2 };
  const context = { paths, limits, life: 'test', progress() {}, temporary: (path) => path, finishRegardless() {} };
  return {
    paths,
    context,
    /** Returns the capture, which also serves as its `Origin`. */
    async capture(source, more = {}) {
      const request = { source, home: source, protect: [], exclude: [], gitignore: false, limits, ...more };
      const captured = await capture(context, { environment: { PATH: process.env.PATH }, ...request });
      return { ...captured, artifact: captured.digest, source, exclude: [] };
    },
  };
}
