/** Between `least` and `most` results of `make`. */
export function several(random, least, most, make) {
  return Array.from({ length: least + random.below(most - least + 1) }, make);
}

export function textOf(random, pieces, least, most) {
  return several(random, least, most, () => random.pick(pieces)).join('');
}

/** With one of `pieces` put in, or a character or two taken out, or both. */
export function mistyped(random, text, pieces) {
  const at = random.below(text.length + 1);
  return text.slice(0, at) + (random.chance(75) ? random.pick(pieces) : '') + text.slice(at + random.below(3));
}

/** With a part repeated until it has about `length` characters, which shows up work that grows too fast. */
export function stretched(random, text, length) {
  const at = random.below(text.length + 1);
  const part = text.slice(at, at + random.pick([1, 1, 2, 3, 8, 40])) || ' ';
  return text.slice(0, at) + part.repeat(Math.max(0, length - text.length) / part.length) + text.slice(at);
}
