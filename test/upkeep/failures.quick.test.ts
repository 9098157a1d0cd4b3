import { expect, test } from 'vitest';
import { judgeStoppedRoots } from '../../dist/upkeep/doctor/check-roots.js';
import { overdueFailures } from '../../dist/upkeep/retention/overdue-failures.js';

const gibibyte = 1024 ** 3;
const failures = [
  { id: 'latest', ended_at: 90, bytes: 50 },
  { id: 'recent', ended_at: 80, bytes: 10 },
  { id: 'in place', ended_at: 70, bytes: 0 },
  { id: 'old', ended_at: 10, bytes: 10 },
];

test.for([
  [{}, []],
  [{ closeFailedAfterMs: 91, closeFailedOverBytes: 70 }, []],
  [{ closeFailedAfterMs: 30 }, ['in place', 'old']],
  [{ closeFailedOverBytes: 69 }, ['old']],
  [{ closeFailedOverBytes: 1 }, ['recent', 'old']],
  [{ closeFailedAfterMs: 1, closeFailedOverBytes: 1 }, ['latest', 'recent', 'in place', 'old']],
])('the limits %j close %j', ([limits, closed]) => {
  expect(overdueFailures(failures, limits, 100).map(({ id }) => id)).toEqual(closed);
});

test.for([
  ['none, on a full disk', [], 0, 0],
  ['a few small ones', Array(99).fill(4096), gibibyte, 0],
  ['many', Array(100).fill(4096), gibibyte, 1],
  ['a large one', [2 * gibibyte], 100 * gibibyte, 1],
  ['more than is free', [8192], 4096, 1],
])('doctor on the roots of stopped runs: %s', ([, sizes, free, warnings]) => {
  expect(judgeStoppedRoots(sizes, free)).toHaveLength(warnings);
});
