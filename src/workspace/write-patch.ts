import { closeSync, openSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { formatBytes } from '../base/quantities.js';
import { writeFully } from '../storage/durable.js';
import { removeFile } from '../storage/removal.js';
import type { Artifact } from './artifacts.js';
import type { FileContext } from './context.js';
import type { Entry } from './entries.js';
import { bytesOf } from './file-names.js';
import { type Blob, gitPatch, type ObjectFormat } from './git/patch.js';
import { openResult } from './saved-changes.js';

export interface PatchRequest {
  result: string;
  destination: string;
  /** Of the source's repository. Git checks a binary patch against the names of its objects. */
  objectFormat: ObjectFormat;
}

const largestFileBytes = 128 * 1024 * 1024;

/** Writes a result as a patch that `git apply` accepts. */
export function writePatch(context: FileContext, request: PatchRequest): void {
  const { base, result, changes } = openResult(context.paths, request.result);
  const aside = context.temporary(join(context.paths.scratch, newId('patch')));
  const descriptor = openSync(aside, 'wx', 0o600);
  try {
    for (const { path, before, after } of changes) {
      writeFully(
        descriptor,
        Buffer.from(gitPatch(request.objectFormat, path, blobOf(base, before), blobOf(result, after)), 'latin1'),
      );
    }
    context.finishRegardless();
    renameSync(aside, request.destination);
  } finally {
    closeSync(descriptor);
    removeFile(aside);
  }
}

function blobOf(artifact: Artifact, entry?: Entry): Blob | undefined {
  if (!entry) {
    return undefined;
  }
  if (entry.size > largestFileBytes) {
    const message = `${entry.path} is larger than ${formatBytes(largestFileBytes)}, which is too large for a patch.`;
    throw new SalError('too_large', message, '`sal apply` has no such limit.');
  }
  if (entry.target !== undefined) {
    return { mode: '120000', bytes: bytesOf(entry.target) };
  }
  return { mode: entry.mode & 0o100 ? '100755' : '100644', bytes: artifact.read(entry) };
}
