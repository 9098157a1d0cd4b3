import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { printableJson } from '../../dist/base/printable.js';
import { parseDuration, parseLimit } from '../../dist/base/quantities.js';
import { readPlan } from '../../dist/client/read-plan.js';
import { setTypedSetting } from '../../dist/core/settings/edit-settings.js';
import { readSettings } from '../../dist/core/settings/settings-file.js';
import { appendToHostLog } from '../../dist/supervisor/host-log.js';
import { previewWarnings } from '../../dist/triggers/schedules/preview.js';
import { linesOf, scratchDirectory } from '../support/files.ts';

function saved(text) {
  const path = join(scratchDirectory(), 'file');
  writeFileSync(path, text);
  return path;
}

test('a duration has one reading, or is refused', () => {
  const read = ['1H30M', '5M 30S', '1 h 5 m', '2D', '250MS'].map(parseDuration);
  expect(read).toEqual([5_400_000, 330_000, 3_900_000, 172_800_000, 250]);
  for (const text of ['1M', '6 M', '1M2d', '1.5M', '1M 1h']) {
    expect(() => parseDuration(text), text).toThrow('a minute or a month');
  }
  expect(() => parseLimit('runtime_ms=1M')).toThrow('a minute or a month');
  expect(() => parseDuration('1 month')).toThrow('months and years vary');
  for (const text of ['1 5m', '1m s', '1,5h', '90', ' ']) {
    expect(() => parseDuration(text), text).toThrow('is not a duration');
  }
});

const cronWarnings = (expression, timezone = 'UTC') => previewWarnings({ kind: 'cron', expression, timezone });

test.for([
  ['*/90 * * * *', /only minute 0\. .*--every 90m/],
  ['*/120 * * * *', /--every 120m/],
  ['*/45 * * * *', /only minute 0, 45\. /],
  ['5,0-59/7 * * * *', /minute 0, 7, 14 … 56\. .*--every 7m/],
  ['10-20/30 * * * *', /only minute 10\. /],
  ['0 */5 * * *', /--every 5h/],
  ['0 */48 * * *', /--every 48h/],
  ['0 0 */2 * *', /each month.*--every 2d/],
  ['0 0 1 */5 *', /only month 1, 6, 11\. /],
  ['0 0 * * */2', /each week/],
])('the step of %s is warned of', ([expression, warning]) => {
  expect(cronWarnings(expression)).toEqual([expect.stringMatching(warning)]);
});

test('even steps and deliberate lists get no warning', () => {
  const plain = ['*/15 */6 */1 */3 *', '*/60 */24 * */12 */7', '1-59/2 9-17/3 * * MON-FRI/2', '5/15 * * * *', '@daily'];
  expect(plain.flatMap((expression) => cronWarnings(expression))).toEqual([]);
});

test('zones that are easy to misread are warned of', () => {
  const warningsOf = (zone) => cronWarnings('@daily', zone);
  expect(['EST', 'mst', 'GMT', 'Etc/GMT+5', 'Etc/GMT-10'].flatMap(warningsOf)).toEqual(
    ['America/New_York', 'America/Denver', 'Europe/London', 'is UTC-5', 'is UTC+10'].map((part) =>
      expect.stringContaining(part),
    ),
  );
  expect(['UTC', 'Etc/GMT', 'Etc/GMT+0', 'CET', 'EST5EDT', 'Asia/Tokyo'].flatMap(warningsOf)).toEqual([]);
});

test.for([
  ['```yaml\nsteps:\n  - command: x\n```\n', 'a Markdown fence at line 1'],
  ['Here it is:\n\n~~~\n{"steps": []}\n~~~\n', 'a Markdown fence at line 3'],
  ['steps:\n\u00a0\u00a0- command: x\n', /no-break space.* line 2/],
  ['steps:\n  -\u00a0command: x\n', /no-break space.* line 2/],
  ['steps:\n  - command:\u00a0x\n', /no-break space.* line 2/],
  ['steps:\n  - command: ls |\u00a0wc\n', /no-break space.* line 2/],
  ['{\n\u00a0\u00a0"steps": []\n}', /no-break space.* line 2/],
  ['{"steps":\u00a0[]}', /no-break space.* line 1/],
  ['steps:\n  - command: “make test”\n', /curly.* line 2/],
  ['{“steps”: [{“command”: “x”}]}', /curly.* line 1/],
  ['steps:\n\t- command: x\n', /Tabs .* line 2/],
  ['{\n  // Nightly\n  "steps": []\n}', 'a comment at line 2'],
  ['{"steps": [{"command": ["a", /* b */ "c"]},]}', 'a comment at line 1'],
  ['{"steps": [{"command": ["a", // b\n "c"]}]}', 'a comment at line 1'],
])('a slip in a plan is named (%#)', async ([text, cause]) => {
  await expect(readPlan(saved(text))).rejects.toThrow(cause);
});

test.for([
  ['{"steps": [{"command": "curl http://x/* # y",},],}', 'curl http://x/* # y'],
  ['{steps: [{command: [bazel, //all]}]}', ['bazel', '//all']],
  ['steps:\n  - command: |\n      ```\n      “a”\u00a0b\n', '```\n“a”\u00a0b\n'],
  ['objective: “Fix”\u00a0it\nsteps:\n  - command: cat "a\u00a0b" “c”\n', 'cat "a\u00a0b" “c”'],
])('what only looks like a slip is kept (%#)', async ([text, command]) => {
  expect((await readPlan(saved(text))).steps).toEqual([{ command }]);
});

test.for([
  ['```json\n{}\n```', 'a Markdown fence at line 1'],
  ['{\n\u00a0"concurrency": 2}', /no-break space.* line 2/],
  ['{\n“concurrency”: 2}', /curly.* line 2/],
  ['{"notify": {"command": "a // “b”"}\n// more\n}', 'a comment at line 2'],
  ['{\n"concurrency": 2,\n}', 'a trailing comma before the bracket at line 3'],
  ["{'concurrency': 2}", 'single quotes at line 1'],
  ['{"notify": {"command": "a\tb"}}', 'a tab inside a string at line 1'],
])('a slip in the settings is named (%#)', ([text, cause]) => {
  expect(() => readSettings(saved(text))).toThrow(cause);
});

test('a mistyped list is not saved as a shell command', () => {
  const path = saved('{}');
  expect(() => setTypedSetting(path, 'notify.command', '[“say”, “done”]')).toThrow('curly');
  expect(() => setTypedSetting(path, 'notify.command', '["say", "done",]')).toThrow('trailing comma');
  setTypedSetting(path, 'notify.command', '[ "$A" ] && say');
  expect(readSettings(path).notify.command).toBe('[ "$A" ] && say');
});

test('control characters stay text in JSON and in the host log', () => {
  const hostile = 'a\x1b[2J\x9b\u202e';
  expect(printableJson(hostile)).toBe(String.raw`"a\u001b[2J\u009b\u202e"`);
  const log = saved('');
  appendToHostLog(log, hostile);
  expect(linesOf(log)[0].split(' ')[1]).toBe(String.raw`a\x1b[2J\x9b\u202e`);
});

test('a long row of digits is refused without work that grows with its square', () => {
  expect(() => parseLimit(`runtime_ms=${'4'.repeat(500_000)}x`)).toThrow('is not a duration');
});
