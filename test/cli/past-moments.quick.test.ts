import { expect, test } from 'vitest';
import { readPastMoment } from '../../dist/cli/run-filter.js';

const local = (text) => new Date(text).getTime();
const now = local('2030-03-01T08:30');

test.for([
  ['12h', '2030-02-28T20:30'],
  ['90m ago', '2030-03-01T07:00'],
  ['8:00', '2030-03-01T08:00'],
  ['18:00', '2030-02-28T18:00'],
  ['Today', '2030-03-01T00:00'],
  ['yesterday', '2030-02-28T00:00'],
  ['2030-01-31', '2030-01-31T00:00'],
  ['2030-01-31 09:00Z', '2030-01-31T09:00Z'],
])('%s is %s', ([typed, meant]) => {
  expect(readPastMoment(typed, now)).toBe(local(meant));
});

test.for(['', '12', '25:00', '1M', '2030-02-30', 'last week'])('%j is refused', (typed) => {
  expect(() => readPastMoment(typed, now)).toThrow(/It must be|minute or a month/);
});
