/** A fast generator for property tests. The same seed gives the same choices. */
export function seeded(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  const next = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  const below = (bound) => Math.floor(next() * bound);
  return { next, below, chance: (share) => next() < share, pick: (choices) => choices[below(choices.length)] };
}
