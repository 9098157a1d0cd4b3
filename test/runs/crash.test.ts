import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { identityOf } from '../../dist/executors/process-table.js';
import { startHost } from '../support/host.ts';

async function triggerIntoCrash(point) {
  const host = await startHost();
  const witness = host.witness();
  const job = await host.define({ steps: [{ command: witness.command }] });
  const { pid } = await host.daemon();
  const trigger = ['jobs', 'run', job.id, '--key', 'night-1', '--revision', 1];
  host.crashAt(point);
  const first = await host.json(...trigger, '--request-id', 'request-1');
  await host.replacementOf(pid);
  return { host, witness, job, trigger, first };
}

test('a crash before the trigger commits leaves nothing of it', async () => {
  const { host, witness, job, trigger, first } = await triggerIntoCrash('trigger-uncommitted');
  expect(first).toMatchObject({ exitCode: 7, error: { code: 'acceptance_unknown' } });
  expect(first.error.hint).toContain('--request-id request-1');
  const after = await host.ok('jobs', 'inspect', job.id);
  expect(after).toMatchObject({ job: { state: 'idle', revision: 1 }, occurrence: null, task: { attempts: [] } });
  const { items } = await host.ok('tasks', 'history', job.task_id);
  expect(items.map((event) => event.type)).toEqual(['job.created', 'task.created']);
  expect(witness.count()).toBe(0);

  const { occurrence, duplicate } = await host.ok(...trigger, '--request-id', 'request-1');
  expect(duplicate).toBe(false);
  expect((await host.wait(occurrence.id)).occurrence.state).toBe('succeeded');
  expect(witness.count()).toBe(1);
});

test('a crash after the commit and before the reply recovers the same occurrence', async () => {
  const { host, witness, job, trigger, first } = await triggerIntoCrash('trigger-committed');
  expect(first.exitCode).toBe(7);
  const { occurrence } = await host.ok('jobs', 'inspect', job.id);
  const { task } = await host.wait(occurrence.id);
  expect(task).toMatchObject({ state: 'succeeded', attempts: [{ state: 'completed' }] });

  const saved = await host.ok(...trigger, '--request-id', 'request-1');
  expect(saved.occurrence).toMatchObject({ id: occurrence.id, state: 'queued' });
  const byKey = await host.ok(...trigger, '--request-id', 'request-2');
  expect(byKey).toMatchObject({ duplicate: true, occurrence: { id: occurrence.id, state: 'succeeded' } });
  expect(witness.count()).toBe(1);
});

test('`wait` that begins while the daemon is being replaced waits for it, and fails at once if none is coming', async () => {
  const host = await startHost();
  const { occurrence } = await host.run({ steps: [{ command: 'true' }] });
  process.kill((await host.daemon()).pid, 'SIGKILL');
  expect((await host.ok('wait', occurrence.id)).occurrence.state).toBe('succeeded');

  await host.ok('daemon', 'stop');
  expect((await host.json('wait', occurrence.id)).exitCode).toBe(6);
});

test.for(['root-staged', 'root-published'])('a crash at %s resumes under the same ids', async (point) => {
  const { host, witness, job } = await triggerIntoCrash(point);
  const { occurrence } = await host.ok('jobs', 'inspect', job.id);
  expect((await host.wait(occurrence.id)).occurrence.state).toBe('succeeded');
  expect(witness.lines()).toEqual([occurrence.id]);
  expect(readdirSync(join(host.state, 'roots')).filter((name) => name !== occurrence.id)).toEqual([]);
});

test.for([
  ['attempt-dispatched', 0],
  ['attempt-unsettled', 1],
])('a crash at %s blocks the task until an operator continues it', async ([point, runs]) => {
  const { host, witness, job, trigger } = await triggerIntoCrash(point);
  const again = await host.ok(...trigger);
  expect(again.occurrence).toMatchObject({ state: 'blocked', reason: 'interrupted', resolved_at: null });
  await host.killDaemon();
  const { task } = await host.ok('tasks', 'inspect', job.task_id);
  expect(task).toMatchObject({ state: 'blocked', attempts: [{ state: 'interrupted' }] });
  expect(witness.count()).toBe(runs);

  await host.ok('tasks', 'continue', task.id, '--revision', task.revision);
  const [interrupted, continued] = (await host.wait(again.occurrence.id)).task.attempts;
  expect(interrupted).toEqual(task.attempts[0]);
  expect(continued).toMatchObject({ state: 'completed', step_key: interrupted.step_key });
  expect(continued.worker_id).not.toBe(interrupted.worker_id);
  expect(witness.count()).toBe(runs + 1);
});

test('after a crash during the second step, continuing does not run the first again', async () => {
  const host = await startHost();
  const [witness, gate] = [host.witness(), host.gate()];
  const { id, root } = await host.submit({
    steps: [
      { command: `${witness.command}; touch first` },
      { command: `test -e half || { touch half; ${gate.command}; }` },
    ],
    acceptance: [{ command: 'test -e first && test -e half' }],
  });
  await host.output(id, /waiting/);
  await host.killDaemon();
  expect((await host.json('wait', id)).occurrence).toMatchObject({ state: 'blocked', reason: 'interrupted' });
  expect(existsSync(join(root, 'half'))).toBe(true);
  expect((await host.ok('continue', id)).occurrence.state).toBe('succeeded');
  expect(witness.count()).toBe(1);
});

test.for(['cancel-committed', 'cancel-undrained'])('recovery drains a cancellation cut short at %s', async (point) => {
  const host = await startHost();
  const witness = host.witness();
  const { id, job_id } = await host.submit({
    steps: [{ command: 'echo pid $$; sleep 999' }, { command: witness.command }],
  });
  const [, pid] = await host.output(id, /pid (\d+)\n/);
  const daemon = await host.daemon();
  host.crashAt(point);
  await host.json('jobs', 'cancel', job_id, '--revision', 2);
  await host.replacementOf(daemon.pid);

  const { occurrence, job, task } = await host.wait(id);
  expect([occurrence.state, job.state, task.state]).toEqual(['cancelled', 'cancelled', 'cancelled']);
  expect(occurrence.resolved_at).not.toBeNull();
  expect(task.attempts.map((attempt) => attempt.state)).toEqual(['cancelled']);
  expect(identityOf(Number(pid))).toBeNull();
  expect(witness.count()).toBe(0);
  expect(await host.json('jobs', 'run', job_id, '--key', 'other', '--revision', job.revision)).toMatchObject({
    exitCode: 3,
    error: { code: 'consumed' },
  });
});
