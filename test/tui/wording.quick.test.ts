import { expect, onTestFinished, test, vi } from 'vitest';
import { parseDuration } from '../../dist/base/quantities.js';
import { describeTiming } from '../../dist/display/schedules.js';
import { Detail } from '../../dist/tui/detail.js';
import { occurrenceRow } from '../../dist/tui/rows.js';
import { timingText } from '../../dist/tui/timing.js';

test("a running run's timer leaves out its waits, and counts on", () => {
  vi.useFakeTimers({ now: 10_000_000 });
  onTestFinished(() => void vi.useRealTimers());
  const rowOf = (startedAgo, runtime_ms) =>
    occurrenceRow({ state: 'running', created_at: 0, started_at: Date.now() - startedAgo, ended_at: null, runtime_ms });
  // One that waited for an hour, one whose record lags, and one of a daemon that tells no running time.
  const rows = [rowOf(3_620_000, 20_000), rowOf(24_000, 20_000), rowOf(40_000, undefined)];
  vi.advanceTimersByTime(3000);
  expect(rows.map((row) => row.time())).toEqual(['23s', '27s', '43s']);
});

test.for([
  ['90m', 'every 1h 30m'],
  ['25h30m', 'every 1530m'],
  ['1.5s', 'every 1500ms'],
])('an interval of %s is never shown rounded', ([typed, shown]) => {
  const schedule = { kind: 'interval', every_ms: parseDuration(typed) };
  expect([describeTiming(schedule), timingText(schedule)]).toEqual([shown, shown]);
});

test('the diff panel colours a removed SQL comment as removed, and leaves out the bytes of a binary file', async () => {
  const patch = Buffer.from(
    'diff --git a/a.sql b/a.sql\n--- a/a.sql\n+++ b/a.sql\n@@ -1 +1 @@\n--- old\n+\tnew\n' +
      'diff --git a/b b/b\nGIT binary patch\nliteral 1\nIcmZPo000310RR91\n\n',
  );
  const client = {
    query: async () => ({ data: patch.toString('base64'), next_offset: patch.length, size: patch.length }),
  };
  let detail;
  await new Promise((resolve) => {
    detail = new Detail(client, resolve);
    detail.turn(-1);
    detail.show('run', { occurrence: { id: 'occ_1' } });
  });
  expect(detail.pager.window(80, 24).lines.slice(4).flat()).toEqual([
    { text: '--- old', colour: 'red' },
    { text: '+    new', colour: 'green' },
    { text: 'diff --git a/b b/b', colour: 'bold' },
    { text: 'Binary file' },
  ]);
});
