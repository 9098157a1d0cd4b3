import { expect, test } from 'vitest';
import { resolveMoment } from '../../dist/triggers/schedules/moment.js';
import { previewSlots } from '../../dist/triggers/schedules/preview.js';
import { jitterOf } from '../../dist/triggers/schedules/slots.js';
import { firstSightOf, judge } from '../../dist/triggers/watch/judge.js';
import { watchFilter } from '../../dist/workspace/watched-files.js';

const iso = (instant) => new Date(instant).toISOString().slice(0, 16);
const cron = (expression, more) => ({ kind: 'cron', expression, timezone: 'UTC', ...more });
const from = Date.parse('2028-01-15T00:00Z');

test.for([
  ['0 0 L * *', '01-31 02-29 03-31 04-30'],
  ['0 0 1,L * *', '01-31 02-01 02-29 03-01'],
  ['0 0 * * 5L', '01-28 02-25 03-31 04-28'],
  ['0 0 * * 1#2', '02-14 03-13 04-10 05-08'],
  ['0 0 * * SUN#5,friL', '01-28 01-30 02-25 03-31'],
  ['0 0 L * 7#1', '01-31 02-06 02-29 03-05'],
])('%s fires on %s', ([expression, days]) => {
  expect(previewSlots(cron(expression), from, 4).map((slot) => iso(slot).slice(5, 10))).toEqual(days.split(' '));
});

test.for(['0 L * * *', '0 0 * * L', '0 0 * * 1#6', '0 0 * * 8L', '0 0 L-2 * *', '0 0 1#2 * *'])(
  '%s is refused',
  (text) => {
    expect(() => previewSlots(cron(text), from, 1)).toThrow('is not a cron expression');
  },
);

test.for([
  ['02:00', '2028-03-12T07:00'],
  ['9:30', '2028-03-11T14:30'],
  ['07:00', '2028-03-12T11:00'],
  ['2028-07-01 09:00', '2028-07-01T13:00'],
  ['2028-07-01T09:00:00+02:00', '2028-07-01T07:00'],
  ['+1h30m', '2028-03-11T13:30'],
])('in New York on the eve of summer time, --at %s is %s UTC', ([text, instant]) => {
  expect(iso(resolveMoment(text, 'America/New_York', Date.parse('2028-03-11T12:00Z')))).toBe(instant);
});

test.for([
  ['2020-01-01 00:00', 'has passed'],
  ['2030-02-30 00:00', 'is not a time'],
  ['25:00', 'is not a time'],
  ['2pm', 'is not a time'],
  ['+2', 'is not a duration'],
])('--at %s %s', ([text, cause]) => {
  expect(() => resolveMoment(text, 'UTC', from)).toThrow(cause);
});

test('jitter is stable for a host, name and slot, spreads over its range, and may not reach past the next slot', () => {
  const schedule = { missed: 'skip', jitter_ms: 1000 };
  const offsets = (host) => Array.from({ length: 200 }, (_, slot) => jitterOf(schedule, 'nightly', slot, host));
  expect(offsets('one')).toEqual(offsets('one'));
  expect(offsets('one')).not.toEqual(offsets('two'));
  expect(new Set(offsets('one').map((offset) => Math.floor(offset / 100))).size).toBe(10);
  expect(() => previewSlots(cron('0,10 * * * *', { jitter_ms: 900_000 }), from, 1)).toThrow('10m apart');
});

test('a watch enters only the directories that can hold a match', () => {
  const isWatched = watchFilter(['src/**/*.ts', 'in/*/*.csv', 'docs']);
  const directories = ['src', 'src/a/b', 'in/a', 'docs/a', 'in/a/b', 'other', 'src/node_modules', 'docs/.git'];
  expect(directories.filter((path) => isWatched(path, true))).toEqual(directories.slice(0, 4));
  expect(['src/a.ts', 'docs/a/b', 'src/a.js', 'in/a.csv'].map((path) => isWatched(path, false))).toEqual([
    true,
    true,
    false,
    false,
  ]);
  expect(watchFilter(['.git/refs/**'])('.git/refs/heads/main', false)).toBe(true);
});

/** The verdicts on what changes before the first run in place, and during each later one. `-a` removes `a`. */
function verdictsOn(...changes) {
  const times = { a: 0, b: 0 };
  let state = { sight: firstSightOf('', 500), memory: { known: new Set(), written: new Set() } };
  const verdicts = changes.map((paths, index) => {
    const now = 1000 * (index + 1);
    const isDuringRun = state.verdict === 'changed';
    for (const path of paths.split(' ').filter(Boolean)) {
      times[path.replace('-', '')] = path.startsWith('-') ? undefined : now;
    }
    const files = Object.entries(times).flatMap(([path, ctimeMs]) => (ctimeMs === undefined ? [] : { path, ctimeMs }));
    const run = isDuringRun ? { from: now - 100, until: now + 100 } : undefined;
    state = judge(state.sight, state.memory, { digest: JSON.stringify(times), at: now + 500, files, run });
    return state.verdict;
  });
  return verdicts.join(' ');
}

test("a run's own writes start no loop, and a change that may be another's is not lost", () => {
  expect(verdictsOn('a', 'a', 'a')).toBe('changed changed own_writes');
  expect(verdictsOn('a', 'a', 'a b', 'a b')).toBe('changed changed changed own_writes');
  expect(verdictsOn('c', 'd', 'e', '-b', '')).toBe('changed changed changed changed unchanged');
  expect(verdictsOn('a', '', 'a', 'a', 'a', '')).toBe('changed unchanged changed changed changed unchanged');
  expect(verdictsOn(...'cdefghi')).toBe(`${'changed '.repeat(6)}endless`);
});
