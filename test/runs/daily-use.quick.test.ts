import { expect, onTestFinished, test, vi } from 'vitest';
import { firstOfDays } from '../../dist/runs/daily-use.js';

test('the last days of use are calendar days, across a change of the clocks too', () => {
  vi.stubEnv('TZ', 'Europe/Paris');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(firstOfDays(1, Date.parse('2030-04-01T00:30+02:00'))).toBe('2030-04-01');
  expect(firstOfDays(2, Date.parse('2030-04-01T00:30+02:00'))).toBe('2030-03-31');
  expect(firstOfDays(2, Date.parse('2030-10-27T23:30+01:00'))).toBe('2030-10-26');
});
