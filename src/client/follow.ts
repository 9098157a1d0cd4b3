import { SalError } from '../base/errors.js';
import { limits } from '../base/limits.js';
import type { RunRecords } from '../protocol/records.js';
import { isDenied } from './access.js';
import type { CallOptions, SalClient } from './client.js';
import { itemsOf } from './log-page.js';

/** How long a follower waits for a supervisor to bring the daemon back. */
const reconnectMs = 30_000;
const reconnectEveryMs = 100;

/** Repeats a query for as long as the daemon may only be restarting. */
export async function acrossRestarts<T>(ask: () => Promise<T>): Promise<T> {
  for (let deadline: number | undefined; ; ) {
    try {
      return await ask();
    } catch (error) {
      deadline ??= performance.now() + reconnectMs;
      const mayPass = error instanceof SalError && error.code === 'unreachable' && !isDenied(error);
      if (!mayPass || performance.now() > deadline) {
        throw error;
      }
      await new Promise((resolve) => setTimeout(resolve, reconnectEveryMs));
    }
  }
}

/** Returns once the occurrence has ended, or can't go on without a person. */
export async function waitForOccurrence(client: SalClient, id: string, options?: CallOptions): Promise<RunRecords> {
  const params = { occurrence_id: id, wait_ms: limits.waitMs };
  for (;;) {
    const { stopped, ...records } = await acrossRestarts(() => client.query('occurrences.wait', params, options));
    if (stopped) {
      return records;
    }
  }
}

export interface LogOptions extends CallOptions {
  /** Go on until the occurrence stops, rather than to the present end. */
  follow?: boolean;
  /** Leave out this many attempts, and their output. */
  skipAttempts?: number;
  /** With all of an agent's noise. */
  raw?: boolean;
}

/** The output of an occurrence or an entry in order, with the start of each attempt and any part that the cap dropped. */
export async function* readOccurrenceLog(client: SalClient, id: string, options: LogOptions = {}) {
  let seen = options.skipAttempts ?? 0;
  let isSkipping = seen > 0;
  for (let offset = 0; ; ) {
    const params = { offset, raw: options.raw, wait_ms: options.follow ? limits.waitMs : 0 };
    const page = await acrossRestarts(() =>
      id.startsWith('ent_')
        ? client.query('queue.log', { ...params, entry_id: id }, options)
        : client.query('occurrences.log', { ...params, occurrence_id: id, attempts_seen: seen }, options),
    );
    for (const item of itemsOf(page, Buffer.from(page.data, 'base64'), { offset, attempts_seen: seen })) {
      if ('attempt' in item) {
        isSkipping = false;
        seen++;
      }
      if (!isSkipping) {
        yield item;
      }
    }
    offset = page.next_offset;
    if (page.done || (!options.follow && page.data === '')) {
      return;
    }
  }
}

/** The events after a cursor, for ever. Without a cursor it begins with the latest few. */
export async function* followEvents(client: SalClient, from: { after?: number; task_id?: string } = {}) {
  for (let { after } = from; ; ) {
    const params = { ...from, after, wait_ms: limits.waitMs };
    const page = await acrossRestarts(() => client.query('events.read', params));
    yield* page.items;
    after = page.cursor;
  }
}

/** An occurrence's changes, as the bytes of a patch. */
export async function* readDiff(client: SalClient, id: string) {
  let page = await client.query('occurrences.diff', { occurrence_id: id });
  yield Buffer.from(page.data, 'base64');
  while (page.next_offset < page.size) {
    page = await client.query('occurrences.diff', { occurrence_id: id, offset: page.next_offset, patch: page.patch });
    yield Buffer.from(page.data, 'base64');
  }
}
