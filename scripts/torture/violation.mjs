export class Violation extends Error {}

/** `invariant` is its number in docs/reliability.md. */
export function hold(invariant, isTrue, otherwise) {
  if (!isTrue) {
    throw new Violation(`Invariant ${invariant} is broken: ${otherwise}.`);
  }
}
