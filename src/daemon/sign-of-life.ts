import { statSync } from 'node:fs';
import { utimes } from 'node:fs/promises';
import type { Core } from '../core/core.js';

/* An idle daemon commits nothing, so it keeps the mtime of its lock recent. The next one reads there when it ended. */

const everyMs = 60_000;
let lastAt = 0;

export async function leaveSignOfLife({ paths, clock }: Core, { isLast = false } = {}): Promise<void> {
  const now = clock.now();
  if (isLast || Math.abs(now - lastAt) >= everyMs) {
    lastAt = now;
    await utimes(paths.daemonLock, now / 1000, now / 1000).catch(() => {});
  }
}

/** Null on a first start, and after a daemon that left no sign. */
export function lastSignOfLife({ paths, ledger }: Core): number | null {
  const latest = (sql: string) => ledger.get<{ at: number | null }>(sql)?.at ?? undefined;
  const signedAt = Math.round(statSync(paths.daemonLock).mtimeMs);
  const hasSigned = signedAt >= (latest('SELECT max(started_at) AS at FROM workers') ?? Infinity);
  return hasSigned ? Math.max(signedAt, latest('SELECT at FROM events ORDER BY seq DESC LIMIT 1') ?? 0) : null;
}
