/** The value under a dotted name, if there is one. */
export function fieldOf(record: unknown, name: string): unknown {
  return name.split('.').reduce((value, key) => (value as Record<string, unknown> | null)?.[key], record);
}
