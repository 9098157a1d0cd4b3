/** Sorts by a key's code units, which no locale changes, and keeps the first item of each key. */
export function sortedOnce<Item>(items: Item[], keyOf: (item: Item) => unknown[]): Item[] {
  const byKey = new Map(items.map((item) => [keyOf(item).join('\0'), item] as const).reverse());
  return [...byKey].sort(([left], [right]) => (left < right ? -1 : 1)).map(([, item]) => item);
}
