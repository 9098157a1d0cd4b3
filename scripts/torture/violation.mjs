import { setTimeout as delay } from 'node:timers/promises';

const patienceMs = 60_000;

export class Violation extends Error {}

/** `invariant` is its number in docs/reliability.md. */
export function hold(invariant, isTrue, otherwise) {
  if (!isTrue) {
    throw new Violation(`Invariant ${invariant} is broken: ${otherwise}.`);
  }
}

/** Like `hold`, for what the daemon does in its own time and tells no client of. */
export async function eventually(invariant, isMet, message) {
  for (const deadline = Date.now() + patienceMs; !(await isMet()); await delay(50)) {
    hold(invariant, Date.now() < deadline, message);
  }
}
