import type { Page } from '../protocol/method.js';

/** The items of a whole list, which the daemon gives a page at a time. */
export async function everyPage<Item>(read: (offset: number) => Promise<Page<Item>>): Promise<Item[]> {
  const items: Item[] = [];
  for (let offset: number | null = 0; offset !== null; ) {
    const page = await read(offset);
    items.push(...page.items);
    offset = page.next_offset;
  }
  return items;
}
