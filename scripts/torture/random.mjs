import { hash } from 'node:crypto';

/** The same seed and round give the same choices. How they interleave is up to the machine. */
export function seededRandom(seed, round) {
  let draws = 0;
  const below = (bound) => hash('sha256', `${seed} ${round} ${draws++}`, 'buffer').readUInt32LE() % bound;
  return { below, chance: (percent) => below(100) < percent, pick: (items) => items[below(items.length)] };
}
