import { limits } from '../base/limits.js';
import type { Page } from '../protocol/method.js';

/** One page of a list that is already in memory. */
export function pageOf<Item>(items: Item[], offset = 0): Page<Item> {
  const end = offset + limits.pageItems;
  return { items: items.slice(offset, end), next_offset: end < items.length ? end : null };
}
