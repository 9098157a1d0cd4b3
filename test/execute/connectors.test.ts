import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { identityOf } from '../../dist/executors/process-table.js';
import { writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';

const plan = { connector: 'pub', steps: [{ command: 'echo b > a.txt' }], acceptance: [{ command: 'grep -q b a.txt' }] };
const hangs = 'echo connector $$; sleep 999';

/** A host whose connector `pub` notes each call, and then runs `then`. */
async function hostWithConnector(then, more = {}) {
  const host = await startHost();
  const calls = host.witness();
  const define = (changes = {}) => {
    const connectors = { pub: { command: `${calls.command}; ${then}`, ...more, ...changes } };
    writeFileSync(join(host.state, 'config.json'), JSON.stringify({ killGraceMs: 200, connectors }));
  };
  define();
  return { host, calls, define };
}

const refusal = (host, method, params) =>
  host.client.mutate(method, params).then(
    () => 'accepted',
    (error) => error.code,
  );
const openItems = async (host) => (await host.client.query('inbox.list', {})).items.filter((item) => item.needs_action);

test('a connector runs once, after acceptance, on the frozen result and not in the root', async () => {
  const shows = 'echo "$SAL_STATE $SAL_IDEMPOTENCY_KEY $TOKEN"; ls -A; cat a.txt; echo https://example.invalid/pull/1';
  const { host, calls } = await hostWithConnector(shows, { secrets: ['TOKEN'] });
  await host.ok('secrets', 'set', 'TOKEN', { input: 'only-for-the-connector' });
  const source = host.workspace({ 'a.txt': 'a\n', 'gone.txt': '', '.gitignore': 'ignored\n' });
  const step = 'test -z "$TOKEN" && echo b > a.txt && rm gone.txt && mkdir new && touch new/file ignored';
  const options = ['--cwd', source, '--connector', 'pub', '--check', 'touch report'];
  const { occurrence, effect, task, exitCode } = await host.json('run', ...options, '--', 'sh', '-c', step);
  expect(exitCode).toBe(0);
  expect(effect).toMatchObject({ state: 'happened', detail: 'https://example.invalid/pull/1' });
  expect(task.attempts.map(({ kind }) => kind)).toEqual(['step', 'verify', 'effect']);
  expect(await host.output(occurrence.id)).toContain(`${host.state} ${occurrence.id} ***\n.gitignore\na.txt\nnew\nb\n`);
  expect(calls.lines()).toEqual([occurrence.id]);
  expect((await host.ok('effects', 'list')).items).toEqual([effect]);
});

test('a result that fails its checks is not published, and neither does `finish` publish it', async () => {
  const { host, calls } = await hostWithConnector('true');
  const { task } = await host.run({ ...plan, acceptance: [{ command: 'false' }] });
  const finish = { task_id: task.id, revision: task.revision, exception_reason: 'Good enough' };
  expect((await host.client.mutate('tasks.finish', finish)).occurrence.state).toBe('succeeded_with_exception');
  expect(calls.count()).toBe(0);
  await expect(host.submit({ ...plan, connector: 'absent' })).rejects.toThrow('no connector named "absent"');
});

test('killing the daemon inside a connector leaves one unknown effect, which nothing repeats or hides', async () => {
  const { host, calls } = await hostWithConnector(hangs);
  const { id } = await host.submit(plan);
  const [, pid] = await host.output(id, /connector (\d+)\n/);
  expect(await refusal(host, 'effects.resolve', { effect_id: id, happened: false })).toBe('conflict');
  expect(await refusal(host, 'occurrences.retry', { occurrence_id: id })).toBe('conflict');
  await host.killDaemon();
  expect(identityOf(Number(pid))).toBeNull();
  await host.killDaemon();

  const { occurrence, task, effect, exitCode } = await host.json('wait', id);
  expect([exitCode, effect.state]).toEqual([1, 'unknown']);
  expect(occurrence).toMatchObject({ state: 'blocked', reason: 'outcome_unknown', resolved_at: null });
  const target = { task_id: task.id, revision: task.revision };
  expect([
    await refusal(host, 'tasks.continue', target),
    await refusal(host, 'tasks.verify', target),
    await refusal(host, 'tasks.finish', { ...target, exception_reason: 'Never mind' }),
    await refusal(host, 'occurrences.retry', { occurrence_id: id }),
    await refusal(host, 'effects.lookup', { effect_id: id }),
  ]).toEqual(Array(5).fill('conflict'));
  expect((await openItems(host))[0].commands).toContain(`sal effects resolve ${effect.id} --happened`);

  expect((await host.json('effects', 'resolve', effect.id)).exitCode).toBe(2);
  expect((await host.ok('effects', 'resolve', effect.id, '--happened')).occurrence.state).toBe('succeeded');
  expect((await host.json('effects', 'resolve', effect.id, '--not-happened')).exitCode).toBe(3);
  expect(await openItems(host)).toEqual([]);
  expect(calls.count()).toBe(1);
});

test.for([
  ['effect-undispatched', 1, 'succeeded', 'connector'],
  ['effect-dispatched', 0, 'failed', 'lookup'],
  ['effect-unsettled', 1, 'succeeded', 'lookup'],
])('after a crash at %s, the connector has run %i times and the run has %s', async ([point, count, state, by]) => {
  const { host, calls, define } = await hostWithConnector('true');
  define({ lookup: `test -e ${calls.path}` });
  const { pid } = await host.daemon();
  host.crashAt(point);
  const { id } = await host.submit(plan);
  await host.replacementOf(pid);
  const { occurrence, effect, task } = await host.wait(id);
  expect([calls.count(), occurrence.state, effect.settled_by]).toEqual([count, state, by]);
  expect(task.charges.verification_runs).toBe(1);
});

test('an effect that did not happen fails the run, and only a retry calls the connector again', async () => {
  const { host, calls, define } = await hostWithConnector('exit 3');
  const { occurrence, effect } = await host.run(plan);
  expect(effect).toMatchObject({ state: 'unknown', detail: 'The connector exited with 3.' });
  const resolved = await host.ok('effects', 'resolve', occurrence.id, '--not-happened');
  expect(resolved.occurrence).toMatchObject({ state: 'failed', reason: 'not_published', resolved_at: null });
  expect(await refusal(host, 'occurrences.continue', { occurrence_id: occurrence.id })).toBe('conflict');
  define({ command: calls.command });
  const retried = await host.ok('retry', occurrence.id);
  expect(await refusal(host, 'occurrences.retry', { occurrence_id: retried.occurrence.id })).toBe('conflict');
  expect(calls.lines()).toEqual([occurrence.id, retried.occurrence.id]);

  define({ command: ['no-such-connector'] });
  expect((await host.run(plan)).effect).toMatchObject({ state: 'not_happened', settled_by: 'connector' });
});

test('after a timeout the lookup runs once the connector is dead, and one that fails settles nothing', async () => {
  const { host, calls, define } = await hostWithConnector('true');
  const [answer, seen] = [host.file('7', '.txt'), host.witness()];
  const pidFile = host.path('pid');
  const alive = `kill -0 $(cat ${pidFile}) 2> /dev/null`;
  const lookup = `${alive} && ${seen.command}; exit $(cat ${answer})`;
  define({ command: `trap '' TERM; echo $$ > ${pidFile}; ${calls.command}; sleep 999`, lookup, timeoutMs: 1500 });
  const { effect } = await host.run(plan);
  expect(effect).toMatchObject({ state: 'unknown', detail: expect.stringMatching(/timed out.*lookup exited with 7/) });
  writeFileSync(answer, '0');
  expect((await host.ok('effects', 'lookup', effect.id)).occurrence.state).toBe('succeeded');
  expect([calls.count(), seen.count()]).toEqual([1, 0]);
});

test('a lookup is run again after a crash, and an operator may answer in its place', async () => {
  const { host } = await hostWithConnector('exit 1', { lookup: 'echo lookup $$; sleep 999' });
  const { id } = await host.submit(plan);
  await host.output(id, /lookup \d+\n/);
  await host.killDaemon();
  const [, first, second] = await host.output(id, /lookup (\d+)\n.*lookup (\d+)\n/s);
  expect((await host.ok('effects', 'resolve', id, '--happened')).effect.settled_by).toBe('operator');
  expect([first, second].map((pid) => identityOf(Number(pid)))).toEqual([null, null]);
});

test.for(['', 'cancel-committed'])('cancelling leaves the unknown visible and unresolved %s', async (point) => {
  const { host, calls } = await hostWithConnector(hangs);
  const { id } = await host.submit(plan);
  await host.output(id, /connector/);
  host.crashAt(point || 'nowhere');
  await host.json('cancel', id);
  const stuck = { state: 'cancelled', reason: 'outcome_unknown', resolved_at: null };
  expect(await host.wait(id)).toMatchObject({ occurrence: stuck, effect: { state: 'unknown' } });
  await host.killDaemon();
  expect(await openItems(host)).toMatchObject([{ occurrence_id: id }]);
  expect(await refusal(host, 'occurrences.retry', { occurrence_id: id })).toBe('conflict');

  const { occurrence } = await host.client.mutate('effects.resolve', { effect_id: id, happened: true });
  expect(occurrence).toMatchObject({ state: 'cancelled', resolved_at: expect.any(Number) });
  expect([calls.count(), await openItems(host)]).toEqual([1, []]);
});

test('a lookup settles the effect of a cancelled run', async () => {
  const { host } = await hostWithConnector(hangs, { lookup: 'exit 1' });
  const { id } = await host.submit(plan);
  await host.output(id, /connector/);
  const { occurrence } = await host.ok('cancel', id);
  expect(occurrence).toMatchObject({ state: 'cancelled', resolved_at: expect.any(Number) });
  expect(occurrence.message).toContain('did not happen');
});

test('a connector that asks first waits across a restart, and an answer covers only that result', async () => {
  const { host, calls, define } = await hostWithConnector('true', { approval: true });
  const pending = async () => (await host.client.query('approvals.list', {})).items[0];
  const { occurrence } = await host.run(plan);
  const { id, root } = occurrence;
  expect(occurrence).toMatchObject({ state: 'waiting', reason: 'approval' });
  await host.ok('approvals', 'deny', (await pending()).id);
  expect((await host.wait(id)).occurrence).toMatchObject({ state: 'failed', reason: 'approval_denied' });

  await host.json('continue', id);
  await host.killDaemon();
  writeTree(root, { 'unreviewed.txt': '' });
  await host.ok('approvals', 'approve', (await pending()).id);
  expect((await host.wait(id)).occurrence.reason).toBe('root_changed');
  await host.json('continue', id);
  expect((await pending()).operation).toMatchObject({ kind: 'publish', paths: ['a.txt', 'unreviewed.txt'] });
  expect(calls.count()).toBe(0);
  await host.ok('approvals', 'approve', (await pending()).id);
  expect([(await host.wait(id)).occurrence.state, calls.count()]).toEqual(['succeeded', 1]);

  define({ approvalTimeoutMs: 1 });
  const unanswered = await host.submit(plan);
  await host.event('approval.expired');
  expect((await host.wait(unanswered.id)).occurrence.reason).toBe('approval_denied');
  expect(calls.count()).toBe(1);
});

test('changing the connector under an admitted job blocks it and names the change, across a restart', async () => {
  const { host, calls, define } = await hostWithConnector('true');
  const gate = host.gate();
  const { id } = await host.submit({ connector: 'pub', steps: [{ command: gate.command }] });
  await host.output(id, /waiting/);
  define({ env: { REMOTE: 'elsewhere' } });
  await gate.open();
  const named = expect.stringContaining('connector.env.REMOTE was unset and is now "elsewhere"');
  expect((await host.wait(id)).occurrence).toMatchObject({ state: 'blocked', reason: 'scope_changed', message: named });
  await host.killDaemon();
  expect((await host.json('continue', id)).error).toMatchObject({ code: 'scope_changed', message: named });
  expect(calls.count()).toBe(0);
  define();
  expect((await host.ok('continue', id)).effect.state).toBe('happened');
});
