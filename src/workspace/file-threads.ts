import { join } from 'node:path';
import { newId } from '../base/ids.js';
import { packageRoot } from '../base/installation.js';
import type { StatePaths } from '../base/state-paths.js';
import type { Progress } from '../base/threads/messages.js';
import { ThreadPool } from '../base/threads/pool.js';
import type { FileContext } from './context.js';
import type { Operations } from './operations.js';

export type OnProgress = (progress: Progress) => void;

export interface FileOptions {
  onProgress?: OnProgress;
  /** Cancels the operation. It fails with the signal's reason, once all that it had built aside is removed. */
  signal?: AbortSignal;
}

/** A listing of a large tree outlives V8's usual young generation, and copying it about takes a tenth of the time. */
const resourceLimits = { maxYoungGenerationSizeMb: 96 };

/** The threads for operations on files. Those are synchronous, so each has a thread to itself. */
export class FileThreads extends ThreadPool<Operations> {
  constructor(
    paths: StatePaths,
    private readonly limits: () => FileContext['limits'],
  ) {
    const entry = join(packageRoot, 'dist/workspace/file-thread.js');
    super({
      entry,
      data: { paths, life: newId('life') },
      callsAtOnce: 1,
      mostThreads: 8,
      idleMs: 20_000,
      graceMs: 50,
      resourceLimits,
    });
  }

  override async run<Name extends keyof Operations>(
    name: Name,
    input: Parameters<Operations[Name]>[1],
    options: FileOptions = {},
  ): Promise<Awaited<ReturnType<Operations[Name]>>> {
    // A staged root is given up to the operation, even one that is cancelled before it begins.
    const { staged } = input as { staged?: { directory: string } };
    const temporaries = staged ? [staged.directory] : [];
    try {
      return await super.run(
        name,
        { limits: this.limits(), ...input },
        { ...options, onTemporary: (path) => temporaries.push(path) },
      );
    } catch (error) {
      if (options.signal?.aborted && temporaries.length > 0) {
        await super.run('removeAll', { paths: temporaries });
      }
      throw error;
    }
  }
}
