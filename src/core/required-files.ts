import { codeOf } from '../base/errors.js';
import { freeBytes } from '../storage/durable.js';
import type { Capture } from '../workspace/capture.js';
import type { FileOptions } from '../workspace/file-threads.js';
import type { Operations } from '../workspace/operations.js';
import type { FrozenResult } from '../workspace/settle.js';
import type { Core } from './core.js';
import type { Call } from './handlers.js';

const leastFreeBytes = 1024 * 1024;

/**
 * Runs an operation that writes to the state directory. If storage fails under it, readiness ends.
 * A capture or result that it returns is held against pruning until a record can refer to it.
 */
export async function writeFiles<Name extends keyof Operations>(
  core: Core,
  name: Name,
  input: Parameters<Operations[Name]>[1],
  options?: FileOptions,
) {
  core.readiness.require();
  try {
    return await core.holds.storing(
      () => core.files.run(name, input, options),
      artifactOf,
      (digest, value) =>
        'root' in input && name === 'freezeResult'
          ? core.holds.keepResult(input.root, digest)
          : core.holds.keepCapture(value as object, digest, timesOf(value)),
      timesOf,
    );
  } catch (error) {
    throw core.readiness.afterFailedWrite(`to ${core.paths.state}`, asFullDisk(core, error));
  }
}

/** For the capture of a definition, which its client watches and may withdraw. */
export function captureOptions(call: Call): FileOptions {
  return { onProgress: call.progress, signal: call.withdrawable() };
}

/** A tree too large for the free space is only refused. With next to nothing free, no write would have worked. */
function asFullDisk({ paths }: Core, error: unknown): unknown {
  const isFull = codeOf(error) === 'no_space' && freeBytes(paths.state) < leastFreeBytes;
  return isFull ? Object.assign(new Error('ENOSPC: no space left on device'), { code: 'ENOSPC' }) : error;
}

function artifactOf(value: unknown): string | undefined {
  const { reused, digest, result } = (value ?? {}) as Partial<Capture & { result: FrozenResult }>;
  return reused === undefined ? (result?.artifact ?? undefined) : digest;
}

function timesOf(value: unknown): string | undefined {
  return (value as Partial<Capture>).times;
}
