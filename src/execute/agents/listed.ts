/** The items of what an agent sent as a list, each safe to read fields from. Anything else has none. */
export function listed(value: unknown) {
  return Array.isArray(value) ? value.map(Object) : [];
}
