// Durations and sizes, against exact arithmetic and their own formatters.

import assert from 'node:assert/strict';
import {
  exactDuration,
  formatBytes,
  formatDuration,
  parseDuration,
  parseLimit,
  parseSize,
} from '../../dist/base/quantities.js';
import { answerOf } from './answer.mjs';
import { mistyped, several, stretched, textOf } from './text.mjs';

const timeUnits = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const sizeUnits = Object.fromEntries(
  [...'kmgt'].flatMap((letter, index) => ['', 'b', 'ib'].map((end) => [letter + end, 1024 ** (index + 1)])),
);
const slips = [...'019.,-+eE_ \t\n\u00a0٣KMHSmyw', 'Infinity', '0x', '\0'];

function numberOf(random) {
  const digits = (most) => textOf(random, [...'0123456789'], 1, most);
  return digits(random.pick([2, 4, 18])) + (random.chance(25) ? `.${digits(4)}` : '');
}

/** The sum of numbers with units, or undefined if the text is anything else. */
function exactly(text, units, mostParts) {
  const words = text.replace(/[A-Z]/g, (letter) => letter.toLowerCase()).match(/[\d.]+|[a-z]+|\S/g) ?? [];
  const scale = 10n ** 30n;
  let sum = 0n;
  for (let at = 0; at < words.length; at += 2) {
    const [, whole, fraction = ''] = /^(\d+)(?:\.(\d+))?$/.exec(words[at]) ?? [];
    if (!whole || !Object.hasOwn(units, words[at + 1])) {
      return undefined;
    }
    sum += BigInt(whole + fraction.padEnd(30, '0')) * BigInt(units[words[at + 1]]);
  }
  const value = Number((sum + scale / 2n) / scale);
  return words.length > 0 && words.length <= 2 * mostParts && Number.isSafeInteger(value) ? value : undefined;
}

function tryText(trial, parse, units, mostParts) {
  const { random } = trial;
  const part = () => numberOf(random) + random.pick(['', '', ' ']) + random.pick(Object.keys(units));
  const written = several(random, 1, mostParts, part).join(random.pick(['', ' ']));
  const cased = random.chance(20) ? written.toUpperCase() : written;
  const text = random.chance(50) ? mistyped(random, cased, slips) : cased;
  trial.input = text;
  const { value, refusal } = answerOf(() => parse(text));
  const wanted = exactly(text, units, parse === parseSize ? 1 : Infinity);
  if (wanted === undefined) {
    assert(refusal, `It was read as ${value}.`);
  } else if (refusal) {
    assert.match(refusal.message, /a minute or a month/);
  } else {
    // Floating point may round a fraction the other way.
    assert(Math.abs(value - wanted) <= (text.includes('.') ? 2 : 0), `It was read as ${value}, not ${wanted}.`);
  }
  trial.count(refusal ? 'refused' : 'read');
  if (random.below(500) === 0) {
    trial.input = stretched(random, text, 100_000);
    answerOf(() => parse(trial.input));
    answerOf(() => parseLimit(`runtime_ms=${trial.input}`));
  }
}

function tryRoundTrip(trial) {
  const { random } = trial;
  const amount = random.below(10 ** random.below(9)) * random.pick([...Object.values(timeUnits), 1024]);
  trial.input = amount;
  assert.equal(parseDuration(exactDuration(amount)), amount);
  const lost = amount - parseDuration(formatDuration(amount));
  assert(lost >= 0 && lost <= amount / 2, `Its short form loses ${lost} ms.`);
  if (amount >= 1024) {
    assert(Math.abs(parseSize(formatBytes(amount)) - amount) <= amount / 20, 'Its size is read back as another.');
  }
}

export function prepare() {
  return (trial) =>
    trial.random.pick([
      () => tryText(trial, parseDuration, timeUnits, 3),
      () => tryText(trial, parseSize, sizeUnits, 1),
      () => tryRoundTrip(trial),
    ])();
}
