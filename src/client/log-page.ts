import type { LogPage } from '../protocol/jobs.js';
import type { Attempt } from '../protocol/records.js';

export type LogItem<Bytes = Buffer> = { bytes: Bytes } | { attempt: Attempt } | { omitted: number };

/** What a page adds to a log, in order. `bytes` is its decoded data, and `read` is how far its reader had come. */
export function itemsOf<Bytes extends Uint8Array>(
  page: LogPage,
  bytes: Bytes,
  read: { offset: number; attempts_seen: number },
): LogItem<Bytes>[] {
  const items: LogItem<Bytes>[] = page.offset > read.offset ? [{ omitted: page.offset - read.offset }] : [];
  let rest = bytes;
  for (const attempt of page.attempts.slice(read.attempts_seen)) {
    const before = Math.max(0, attempt.log_offset - (page.next_offset - rest.length));
    items.push({ bytes: rest.subarray(0, before) as Bytes }, { attempt });
    rest = rest.subarray(before) as Bytes;
  }
  return [...items, { bytes: rest }].filter((item) => !('bytes' in item) || item.bytes.length > 0);
}
