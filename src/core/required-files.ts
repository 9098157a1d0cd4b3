import type { OnProgress } from '../workspace/file-threads.js';
import type { Operations } from '../workspace/operations.js';
import type { Core } from './core.js';

/** Runs an operation that writes to the state directory. If storage fails under it, readiness ends. */
export async function writeFiles<Name extends keyof Operations>(
  core: Core,
  name: Name,
  input: Parameters<Operations[Name]>[1],
  onProgress?: OnProgress,
) {
  core.readiness.require();
  try {
    return await core.files.run(name, input, onProgress);
  } catch (error) {
    throw core.readiness.afterFailedWrite(`to ${core.paths.state}`, error);
  }
}
