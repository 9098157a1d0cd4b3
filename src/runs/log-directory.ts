import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { limits } from '../base/limits.js';
import type { Core } from '../core/core.js';
import type { Chunk } from '../protocol/method.js';
import { rawLogIn, readLog } from '../storage/run-log.js';

/** Of a run, or of an entry of the queue. */
export function logDirectory({ paths }: Pick<Core, 'paths'>, id: string): string {
  return join(paths.logs, id);
}

/** Part of a log. `raw` is granted only where an agent was at work. */
export function logChunk(core: Core, id: string, wanted: { offset: number; tail?: number; raw?: boolean }) {
  const directory = logDirectory(core, id);
  const isRaw = Boolean(wanted.raw) && existsSync(rawLogIn(directory));
  const { offset, bytes } = readLog(
    isRaw ? rawLogIn(directory) : directory,
    wanted.offset,
    limits.chunkBytes,
    wanted.tail,
  );
  const chunk: Chunk = { offset, next_offset: offset + bytes.length, data: bytes.toString('base64') };
  return { chunk, isRaw };
}
