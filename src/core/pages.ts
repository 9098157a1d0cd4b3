import { limits } from '../base/limits.js';
import type { Page } from '../protocol/method.js';
import type { Ledger } from '../storage/ledger.js';

/** One page of an ordered query whose parameters are all positional. */
export function readPage<Row, Item>(
  ledger: Ledger,
  query: { sql: string; parameters?: unknown[]; offset: number; limit?: number },
  toItem: (row: Row) => Item,
): Page<Item> {
  const { sql, parameters = [], offset, limit = limits.pageItems } = query;
  const rows = ledger.all<Row>(`${sql} LIMIT ? OFFSET ?`, ...parameters, limit + 1, offset);
  return {
    items: rows.slice(0, limit).map((row) => toItem(row)),
    next_offset: rows.length > limit ? offset + limit : null,
  };
}
