import { writeSync } from 'node:fs';
import { isatty } from 'node:tty';
import { codeOf, SalError } from '../base/errors.js';
import { formatCount } from '../base/quantities.js';
import { hasArtifact } from '../workspace/artifacts.js';
import { exportArtifact } from '../workspace/store/export.js';
import type { Context } from './context.js';

const whereToLook =
  "A result's is `occurrence.result.artifact` in `sal status RUN --json`, and a capture's `binding.workspace.tree_digest` in `sal jobs inspect JOB --json`.";
const standardOutput = 1;
const pause = new Int32Array(new SharedArrayBuffer(4));

export function exportToOutput(cli: Context, typed: string): void {
  const hex = /^(?:v1[:-])?([0-9a-f]{64})$/.exec(typed)?.[1];
  if (!hex) {
    throw new SalError('invalid_input', `${JSON.stringify(typed)} is not the digest of an artifact.`, whereToLook);
  }
  if (cli.json || isatty(standardOutput)) {
    const message = `A tar can't be printed ${cli.json ? 'as JSON' : 'to a terminal'}.`;
    throw new SalError('invalid_input', message, `Run \`sal artifacts export v1:${hex} > artifact.tar\`.`);
  }
  if (!hasArtifact(cli.ownPaths, `v1:${hex}`)) {
    throw new SalError('not_found', `v1:${hex} is no artifact, or is no longer stored.`, whereToLook);
  }
  try {
    const { deleted } = exportArtifact(cli.paths, `v1:${hex}`, print);
    if (deleted.length > 0) {
      cli.warn([`The result also deletes ${formatCount(deleted.length, 'path')}, which a tar can't show.`]);
    }
  } catch (error) {
    // A reader such as `head` has had enough.
    if (codeOf(error) !== 'EPIPE') {
      throw error;
    }
  }
}

/** Waits for a slow reader, so that a large artifact never piles up in memory. */
function print(bytes: Buffer): void {
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(standardOutput, bytes, written);
    } catch (error) {
      if (codeOf(error) !== 'EAGAIN') {
        throw error;
      }
      Atomics.wait(pause, 0, 0, 1);
    }
  }
}
