import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readTemplate, renderJob } from '../../dist/audit/plugins/job-text.js';
import { reportInReply } from '../../dist/audit/queue/report-in-reply.js';
import { resolvePriority, resolveTtl } from '../../dist/audit/queue/terms.js';
import { settingsSchema } from '../../dist/core/settings/schema.js';

const jobsOf = (jobs) => settingsSchema.parse({ jobs }).jobs;

test.each([
  [120, {}, undefined, 360],
  [undefined, {}, undefined, 10_800],
  [10, {}, undefined, 60],
  [120, { perActionTtl: { foo: 900 } }, undefined, 900],
  [120, { perActionTtl: { foo: 900 } }, 45, 45],
  [undefined, { ttlSeconds: 100, graceMultiplier: 1.5, minimumTtlSeconds: 1 }, undefined, 150],
])(
  'an action that expects %s s, with settings %j and --ttl %s, gets %d s',
  (expectedDurationSeconds, jobs, flag, ttl) => {
    expect(resolveTtl({ id: 'foo', expectedDurationSeconds }, jobsOf(jobs), flag)).toBe(ttl);
  },
);

test.each([0, -5])('a TTL of %d is refused in the settings too', (foo) => {
  expect(() => jobsOf({ perActionTtl: { foo } })).toThrow('perActionTtl');
});

test('priority comes from the flag, then settings, then the action', () => {
  const action = { id: 'foo', defaultPriority: 1 };
  const jobs = jobsOf({ perActionPriority: { foo: 2 } });
  expect([
    resolvePriority(action, jobs, 0),
    resolvePriority(action, jobs),
    resolvePriority(action, jobsOf({})),
  ]).toEqual([0, 2, 1]);
  expect(resolvePriority({ id: 'constructor' }, jobs)).toBe(0);
});

test('no text of a node gets outside its block', () => {
  const pieces = fc.constantFrom(
    '</user-content>',
    '<user-content>',
    '</USER-CONTENT >',
    '{{body}}',
    '$&',
    '"',
    '>',
    '\n',
  );
  const text = fc.array(pieces).map((parts) => `${parts.join('MARK')}MARK`);
  const template = readTemplate('Read {{path}} and <user-content>{{ body }}</user-content>, then {{node}}.');
  const confined = fc.property(text, text, text, (path, name, body) => {
    const job = renderJob({ template, schema: { root: {}, referenced: {} } }, [
      { path, kind: 'note', frontmatter: { name }, body },
    ]);
    expect(job.match(/<\/?user-content/gi)).toHaveLength(6);
    expect(job.replace(/<user-content path="[^"<>]*" kind="note">[^<]*<\/user-content>/g, '')).not.toContain('MARK');
  });
  fc.assert(confined, { seed: 6 });
});

test.each([
  ['{"a": {"b": 1}}', { a: { b: 1 } }],
  ['Like {"x": 1}, so:\n```json\n{"a": "}"}\n```\nDone.', { a: '}' }],
  ['```json\n{"a": 1}\n```\nMind the {braces}.', { a: 1 }],
  ['[{"a": 1}]', [{ a: 1 }]],
  ['{"a": {"b": 1}', '{"a": {"b": 1}'],
  ['All done!', 'All done!'],
])('finds the report in the reply %j', (reply, report) => {
  expect(reportInReply(reply)).toEqual(report);
});
