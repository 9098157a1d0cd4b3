import { setTimeout as delay } from 'node:timers/promises';
import type { SalClient } from './client.js';

/** Short, because a wait that its reader has left still occupies one of the connection's places. */
const waitMs = 10_000;

export interface TailOptions {
  /** How much of the end to keep. */
  bytes: number;
  /** The least time between two readings. */
  everyMs: number;
  signal: AbortSignal;
}

/** The end of a run's output, at once and as it grows, until the run stops. A long log costs what a short one does. */
export async function* tailLog(client: SalClient, occurrence_id: string, { bytes, everyMs, signal }: TailOptions) {
  let kept = Buffer.alloc(0);
  for (let offset = 0, attempts_seen = 0, wait_ms = 0; !signal.aborted; wait_ms = waitMs) {
    const page = await client.query('occurrences.log', { occurrence_id, offset, tail: bytes, attempts_seen, wait_ms });
    const earlier = page.offset === offset ? [kept] : [];
    kept = Buffer.concat([...earlier, Buffer.from(page.data, 'base64')]).subarray(-bytes);
    offset = page.next_offset;
    attempts_seen = page.attempts.length;
    if ((page.data !== '' || wait_ms === 0) && !signal.aborted) {
      yield { text: kept.toString(), isCut: kept.length < offset };
    }
    if (page.done) {
      return;
    }
    await delay(everyMs);
  }
}
