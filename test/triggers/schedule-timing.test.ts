import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SalError } from '../../dist/base/errors.js';
import { previewSlots } from '../../dist/triggers/schedules/preview.js';
import { slotsOf } from '../../dist/triggers/schedules/slots.js';
import { createHost } from '../support/host.ts';

const cases = JSON.parse(readFileSync(join(import.meta.dirname, '../fixtures/schedule-slots.json'), 'utf8'));
const from = '2027-01-01T00:00:00Z';
const cron = (expression, more = {}) => ({ kind: 'cron', expression, timezone: 'UTC', ...more });
const iso = (slots) => slots.map((slot) => new Date(slot).toISOString().replace(':00.000Z', ''));
const next = (schedule, count = 3, after = from) => iso(previewSlots(schedule, Date.parse(after), count));
const preview = (host, ...timing) => host.json('schedules', 'preview', '--from', from, '--count', 1, ...timing);

test.for(['UTC', 'America/Los_Angeles', 'Australia/Lord_Howe'])('the known slots hold with TZ=%s', async (TZ) => {
  const host = createHost({ env: { TZ } });
  const waiting = cases.values();
  const work = async () => {
    for (const { about, schedule, from, slots } of waiting) {
      const options = ['--schedule', host.file(schedule), '--from', from, '--count', slots.length];
      expect(await host.ok('schedules', 'preview', ...options), about).toEqual({ slots: slots.map(Date.parse) });
    }
  };
  await Promise.all([work(), work()]);
  expect(existsSync(join(host.state, 'ledger.db'))).toBe(false);
});

test('cron has names, aliases, either Sunday, and the rule for two fields of days', () => {
  expect(next(cron('30 9 * JAN Mon-Fri'))).toEqual(['2027-01-01T09:30', '2027-01-04T09:30', '2027-01-05T09:30']);
  expect(next(cron('0 0 5 * sun'))).toEqual(['2027-01-03T00:00', '2027-01-05T00:00', '2027-01-10T00:00']);
  expect(next(cron('0 0 29 2 *'), 2)).toEqual(['2028-02-29T00:00', '2032-02-29T00:00']);
  for (const sunday of ['@weekly', '0 0 * * 7', '0 0 * * 0,7', ' 0\t0  * * SUN ']) {
    expect(next(cron(sunday), 2), sunday).toEqual(['2027-01-03T00:00', '2027-01-10T00:00']);
  }
  expect(next(cron('0 0 * * sat-sun'))).toEqual(['2027-01-02T00:00', '2027-01-03T00:00', '2027-01-09T00:00']);
});

test('counting a range agrees with listing it, across changes of the clocks', () => {
  const schedules = fc.record({
    kind: fc.constant('cron'),
    expression: fc.constantFrom('*/30 * * * *', '30 2 * * *', '15,45 0-3 * * sun', '0 0 * * *'),
    timezone: fc.constantFrom('America/New_York', 'Australia/Lord_Howe', 'America/Santiago', 'Europe/London'),
    gap: fc.constantFrom('skip', 'next'),
    fold: fc.constantFrom('first', 'second'),
  });
  const starts = fc.constantFrom('2027-03-13', '2027-03-27', '2027-04-02', '2027-09-04', '2027-10-02', '2027-11-06');
  const property = fc.property(schedules, starts, fc.integer({ min: 1, max: 120 }), (schedule, start, count) => {
    const listed = previewSlots(schedule, Date.parse(start), count);
    const range = slotsOf(schedule).between(Date.parse(start), listed.at(-1));
    expect(range).toEqual({ first: listed[0], last: listed.at(-1), count });
  });
  fc.assert(property, { seed: 3, numRuns: 150 });
});

test('a schedule as people save or type it gives the same slot', async () => {
  const host = createHost({ env: { TZ: 'Asia/Kolkata' } });
  const json = JSON.stringify({ kind: 'daily', time: '09:00', timezone: 'Asia/Kolkata' }, null, 2);
  const texts = [
    `\ufeff${json}`,
    json.replaceAll('\n', '\r\n'),
    json.replaceAll('\n', '\r'),
    'kind: daily\ntime: 9:00\ntimezone: asia/kolkata\n',
    'kind: cron\nexpression: 0 9 * * *\ntimezone: Asia/Kolkata # at home\n',
  ];
  const timings = [...texts.map((text) => ['--schedule', host.file(text)]), ['--daily', '9:00']];
  for (const timing of timings) {
    expect(await preview(host, ...timing)).toEqual({ exitCode: 0, slots: [Date.parse('2027-01-01T03:30Z')] });
  }
});

test('a timing that is wrong or ambiguous is refused with its cause', async () => {
  const host = createHost();
  const file = (content) => ['--schedule', host.file(content)];
  const refusals = [
    [['--cron', '0 0 30 2 *'], 'never fire'],
    [['--cron', '0 0 0 * * *'], '5 fields, not 6'],
    [['--cron', '@fortnightly'], 'no such alias'],
    [['--cron', '@reboot'], 'no slots to show'],
    [['--cron', '60 * * * *'], '0-59'],
    [['--daily', '9am'], '24-hour time'],
    [['--daily', '09:00', '--tz', 'BST'], 'Europe/Paris'],
    [['--every', '15'], 'unit'],
    [['--every', '999ms'], 'at least one second'],
    [['--every', '1h', '--daily', '09:00'], 'only one'],
    [['--every', '1h', '--max-catch-up', '9'], 'max_catch_up'],
    [file({ kind: 'daily', time: '09:00' }), 'timezone is required'],
    [file({ kind: 'interval', everyMs: 1000 }), 'nearest known field is "every_ms"'],
    [file('// Hourly\n{ "kind": "interval" }'), 'A comment begins with #'],
    [file({ kind: 'interval', every_ms: '999' }), 'at least one second'],
    [['--schedule', '.'], 'it is a directory'],
    [file('kind: cron\nexpression: */5 * * * *\ntimezone: UTC'), 'in quotes'],
  ];
  for (const [timing, cause] of refusals) {
    const { exitCode, error } = await preview(host, ...timing);
    expect([exitCode, `${error.message} ${error.hint}`]).toEqual([2, expect.stringContaining(cause)]);
  }
});

test('any input gives rising slots or a plain refusal', () => {
  const item = fc.constantFrom(
    ...'* * * 0 1 7 31 60 5-1 1-5 */0 */7 0/99 mon dec fri-sun L ? -1 1.5 , 1,2 ９'.split(' '),
  );
  const fields = fc.array(fc.oneof({ arbitrary: fc.constant('*'), weight: 3 }, item), { minLength: 5, maxLength: 5 });
  const timezone = fc.constantFrom('UTC', 'europe/paris', 'Pacific/Apia', 'Mars/Olympus', '', 'constructor');
  const plausible = fc.oneof(
    fc.record({ kind: fc.constant('cron'), expression: fields.map((list) => list.join(' ')), timezone }),
    fc.record({ kind: fc.constant('daily'), time: fc.stringMatching(/^[0-2]?\d:[0-6]\d$/), timezone }),
    fc.record({ kind: fc.constant('interval'), anchor: fc.maxSafeInteger(), every_ms: fc.integer() }),
  );
  const names = fc.constantFrom('kind', 'time', 'expression', 'timezone', 'anchor', 'every_ms', 'gap', 'missed');
  const damaged = fc.tuple(plausible, names, fc.jsonValue()).map(([all, name, value]) => ({ ...all, [name]: value }));
  const outcomes = new Set();
  const property = fc.property(fc.oneof(plausible, damaged, fc.jsonValue()), (input) => {
    let slots;
    try {
      slots = previewSlots(input, Date.parse(from), 3);
    } catch (error) {
      expect([error instanceof SalError, error.code]).toEqual([true, 'invalid_input']);
      outcomes.add('refused');
      return;
    }
    const rises = (slot, index) => Number.isSafeInteger(slot) && slot > (slots[index - 1] ?? Date.parse(from));
    expect(slots.length > 0 && slots.every(rises)).toBe(true);
    outcomes.add(input.kind);
  });
  fc.assert(property, { seed: 3, numRuns: 2000 });
  expect(outcomes).toEqual(new Set(['refused', 'cron', 'daily', 'interval']));
});
