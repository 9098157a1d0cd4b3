// Cron expressions, against a second reading of crontab(5) that looks at every minute.

import assert from 'node:assert/strict';
import { slotsOf } from '../../dist/triggers/schedules/slots.js';
import { cronTimes, stepWarnings } from '../../dist/triggers/schedules/wall-times.js';
import { answerOf } from './answer.mjs';
import { mistyped, several, stretched } from './text.mjs';

const [minuteMs, dayMs] = [60_000, 86_400_000];
const fields = [
  { first: 0, last: 59, names: [] },
  { first: 0, last: 23, names: [] },
  { first: 1, last: 31, names: [] },
  { first: 1, last: 12, names: 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ') },
  { first: 0, last: 7, names: 'sun mon tue wed thu fri sat'.split(' ') },
];
const slips = [...'*?,-/#~ \tLlWH0179.+٣', 'jan', 'sun', 'lll', 'hhh', '99999999999999999999', '\0'];
/** Each zone with a day on which its clocks go forward, and one on which they go back. */
const zones = [
  ['UTC', '2028-02-29', '2030-12-31'],
  ['America/New_York', '2030-03-10', '2030-11-03'],
  ['Europe/London', '2030-03-31', '2030-10-27'],
  ['Australia/Lord_Howe', '2024-10-06', '2024-04-07'],
  ['America/Havana', '2024-03-10', '2024-11-03'],
  ['Pacific/Chatham', '2024-09-29', '2024-04-07'],
];

export function expressionOf(random) {
  const itemOf = ({ first, last, names }, position) => {
    const spell = (value) =>
      (random.chance(30) && names[(value - first) % (position === 4 ? 7 : 12)]) ||
      `${random.chance(10) ? 0 : ''}${value}`;
    const [low, high] = several(random, 2, 2, () => first + random.below(last - first + 1)).sort(
      (left, right) => left - right,
    );
    const step = random.chance(35) ? `/${1 + random.below(random.pick([4, last + 5]))}` : '';
    const special = { 2: ['L'], 4: [`${low}L`, `${low}#${1 + random.below(5)}`] }[position];
    return special && random.chance(10)
      ? random.pick(special)
      : random.pick(['*', spell(low), `${spell(low)}-${spell(high)}`]) + step;
  };
  const fieldOf = (field, position) =>
    random.chance(position < 2 ? 20 : 55) ? '*' : several(random, 1, 3, () => itemOf(field, position)).join();
  return fields.map(fieldOf).join(' ');
}

/** The values of a number, name, range or step. Undefined for anything else. */
function valuesOf(item, { first, last, names }) {
  const [, star, from, to, step] = /^(?:([*?])|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(item) ?? [];
  const read = (word) => (/^\d+$/.test(word) ? Number(word) : names.includes(word) ? names.indexOf(word) + first : NaN);
  const low = star ? first : read(from);
  const high = to === 'sun' && last === 7 && low > 0 ? 7 : to ? read(to) : star || step ? last : low;
  if (!(first <= low && low <= high && high <= last) || Number(step) === 0) {
    return undefined;
  }
  return Array.from({ length: high - low + 1 }, (_, index) => low + index).filter(
    (value) => (value - low) % (step ?? 1) === 0,
  );
}

function testOf(item, position) {
  const lengthOfMonth = (date) => new Date(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + 1, 0)).getUTCDate();
  if (position === 2 && item === 'l') {
    return (date) => date.getUTCDate() === lengthOfMonth(date);
  }
  const [, day = item, last, week] = (position === 4 && /^(\d|[a-z]{3})(?:(l)|#([1-5]))$/.exec(item)) || [];
  const values = valuesOf(day, fields[position]);
  const isInWeek = (date) =>
    last ? date.getUTCDate() + 7 > lengthOfMonth(date) : !week || Math.floor((date.getUTCDate() - 1) / 7) === week - 1;
  const tests = [
    (date) => values.includes(date.getUTCMinutes()),
    (date) => values.includes(date.getUTCHours()),
    (date) => values.includes(date.getUTCDate()),
    (date) => values.includes(date.getUTCMonth() + 1),
    (date) => values.some((value) => value % 7 === date.getUTCDay()) && isInWeek(date),
  ];
  return values && tests[position];
}

/** Undefined if the expression is not valid. */
function referenceOf(expression) {
  const written = expression.toLowerCase().split(/\s+/);
  const tests =
    written.length === 5 && written.map((field, position) => field.split(',').map((item) => testOf(item, position)));
  if (!tests || tests.flat().includes(undefined)) {
    return undefined;
  }
  const [minute, hour, day, month, weekday] = tests.map((items) => (date) => items.some((test) => test(date)));
  const needsBoth = '*?'.includes(written[2][0]) || '*?'.includes(written[4][0]);
  const isDay = (date) => month(date) && (needsBoth ? day(date) && weekday(date) : day(date) || weekday(date));
  return {
    isDay,
    isDue: (date) => minute(date) && hour(date) && isDay(date),
    isEveryHour: Array.from({ length: 24 }, (_, index) => new Date(index * 60 * minuteMs)).every(hour),
  };
}

const formats = new Map(
  zones.map(([timeZone]) => [timeZone, new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' })]),
);
const offsets = new Map();

/** What the zone's clocks show at an instant, as if it were UTC. These zones change only on a quarter of an hour. */
function wallOf(zone, instant) {
  const key = `${zone} ${Math.floor(instant / (15 * minuteMs))}`;
  if (!offsets.has(key)) {
    const [, sign, hours = 0, minutes = 0] = /GMT(?:([+-])(\d\d):(\d\d))?/.exec(formats.get(zone).format(instant));
    offsets.set(key, (sign === '-' ? -1 : 1) * (hours * 60 + Number(minutes)) * minuteMs);
  }
  return instant + offsets.get(key);
}

function scan({ isDue, isEveryHour }, { timezone, gap, fold }, start, end) {
  const passes = new Map();
  const slots = new Set();
  let previous = Infinity;
  for (let instant = start; instant < end; instant += minuteMs) {
    const wall = wallOf(timezone, instant);
    for (let jumped = previous + minuteMs; gap === 'next' && jumped < wall; jumped += minuteMs) {
      if (isDue(new Date(jumped))) {
        slots.add(instant);
      }
    }
    if (isDue(new Date(wall))) {
      passes.set(wall, [...(passes.get(wall) ?? []), instant]);
    }
    previous = wall;
  }
  const chosen = [...passes.values()].flatMap((all) => (isEveryHour ? all : all.at(fold === 'first' ? 0 : -1)));
  return [...new Set([...slots, ...chosen])].sort((left, right) => left - right);
}

function compareSlots(trial, expression, reference) {
  const { random } = trial;
  const [timezone, ...days] = random.pick(zones);
  const schedule = {
    kind: 'cron',
    expression,
    timezone,
    gap: random.pick(['skip', 'next']),
    fold: random.pick(['first', 'second']),
  };
  const day = Date.parse(random.pick(days));
  const from = day - dayMs + random.below(1440) * minuteMs + random.pick([0, 0, 1, -1]);
  const through = from + 2 * dayMs;
  trial.input = { schedule, from: new Date(from) };
  const wanted = scan(reference, schedule, day - 1.25 * dayMs, day + 2.25 * dayMs).filter(
    (slot) => slot > from && slot <= through,
  );
  const slots = slotsOf(schedule);
  const range = wanted.length > 0 ? { first: wanted[0], last: wanted.at(-1), count: wanted.length } : undefined;
  assert.deepEqual(slots.between(from, through), range);
  for (const [index, slot] of wanted.entries()) {
    assert.equal(slots.after(wanted[index - 1] ?? from), slot);
  }
  assert(!(answerOf(() => slots.after(wanted.at(-1) ?? from)).value <= through), 'It has a slot too many.');
  trial.count('slots', wanted.length);
}

export function prepare() {
  return (trial) => {
    const { random } = trial;
    const written = random.chance(50) ? mistyped(random, expressionOf(random), slips) : expressionOf(random);
    const expression = (random.chance(2) ? stretched(random, written, 1024) : written).trim();
    trial.input = expression;
    const { value, refusal } = answerOf(() => cronTimes(expression));
    const reference = referenceOf(expression);
    assert.equal(!refusal, Boolean(reference), refusal ?? 'It was not refused.');
    trial.count(refusal ? 'refused' : 'read');
    if (reference) {
      answerOf(() => stepWarnings(expression));
      const firstDay = 20_000 + random.below(30_000);
      for (let day = firstDay; day < firstDay + 400; day++) {
        assert.equal(value.includes(day), reference.isDay(new Date(day * dayMs)), `It is wrong about day ${day}.`);
      }
      compareSlots(trial, expression, reference);
    }
  };
}
