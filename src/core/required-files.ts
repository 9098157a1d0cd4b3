import type { Capture } from '../workspace/capture.js';
import type { OnProgress } from '../workspace/file-threads.js';
import type { Operations } from '../workspace/operations.js';
import type { FrozenResult } from '../workspace/settle.js';
import type { Core } from './core.js';

/**
 * Runs an operation that writes to the state directory. If storage fails under it, readiness ends.
 * A capture or result that it returns is held against pruning until a record can refer to it.
 */
export async function writeFiles<Name extends keyof Operations>(
  core: Core,
  name: Name,
  input: Parameters<Operations[Name]>[1],
  onProgress?: OnProgress,
) {
  core.readiness.require();
  try {
    return await core.holds.storing(
      () => core.files.run(name, input, onProgress),
      artifactOf,
      (digest, value) =>
        'root' in input && name === 'freezeResult'
          ? core.holds.keepResult(input.root, digest)
          : core.holds.keepCapture(value as object, digest),
    );
  } catch (error) {
    throw core.readiness.afterFailedWrite(`to ${core.paths.state}`, error);
  }
}

function artifactOf(value: unknown): string | undefined {
  const { reused, digest, result } = (value ?? {}) as Partial<Capture & { result: FrozenResult }>;
  return reused === undefined ? (result?.artifact ?? undefined) : digest;
}
