import { hash } from 'node:crypto';

export function sha256(data: string | Uint8Array): string {
  return hash('sha256', data);
}

/** The same for equal values, whatever the order of their keys. */
export function digestOf(value: unknown): string {
  return `sha256:${sha256(JSON.stringify(value, sortKeys))}`;
}

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    return value;
  }
  return Object.fromEntries(Object.entries(value).sort(([left], [right]) => (left < right ? -1 : 1)));
}
