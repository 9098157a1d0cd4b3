import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { SalClient } from '../../dist/client/index.js';
import { startHost } from '../support/host.ts';

const quick = { steps: [{ command: 'true' }] };
const trigger = (host, job, params = {}) =>
  host.client.mutate('jobs.run', { job_id: job.id, key: 'k', revision: 1, ...params });

test('a job is defined, stays idle, and runs what was captured when it is triggered', async () => {
  const host = await startHost();
  const source = host.workspace({ 'note.txt': 'reviewed\n' });
  const plan = host.file({ steps: [{ command: 'cp note.txt copy.txt' }], deliverables: ['copy.txt'] });
  const { session } = await host.ok('session', 'create', '--cwd', source);
  const { task } = await host.ok('tasks', 'create', session.id, '--plan', plan);
  const { job } = await host.ok('jobs', 'create', task.id, '--name', 'Copy it', '--revision', 1, '--max-steps', 3);
  writeFileSync(join(source, 'note.txt'), 'edited later\n');

  const idle = await host.ok('jobs', 'inspect', job.id);
  expect(idle).toMatchObject({ job: { name: 'Copy it', state: 'idle' }, occurrence: null, task: { state: 'pending' } });
  expect(idle.binding).toMatchObject({ max_steps: 3, workspace: { source }, executor: { engine: 'process' } });
  expect(idle.job.binding_digest).toMatch(/^sha256:[0-9a-f]{64}$/);

  const { occurrence } = await host.ok('jobs', 'run', job.id, '--key', 'night-1', '--revision', 1);
  expect(occurrence).toMatchObject({ key: 'night-1', job_id: job.id, task_id: task.id, session_id: session.id });
  expect(occurrence.root).toBe(join(host.state, 'roots', occurrence.id));
  await host.ok('wait', occurrence.id);
  const done = await host.ok('jobs', 'occurrence', occurrence.id);
  expect(done.job.state).toBe('succeeded');
  expect((await host.sal('diff', occurrence.id)).stdout).toContain('+reviewed');
  expect((await host.ok('jobs', 'list')).items).toEqual([done.job]);
});

test('fifty concurrent triggers with one key run the command once', async () => {
  const host = await startHost();
  const witness = host.witness();
  const job = await host.define({ steps: [{ command: witness.command }] });
  const clients = Array.from({ length: 50 }, () => new SalClient({ state: host.state }));
  const replies = await Promise.all(clients.map((client) => trigger({ client }, job)));
  expect(new Set(replies.map((reply) => reply.occurrence.id)).size).toBe(1);
  expect(replies.filter((reply) => !reply.duplicate)).toHaveLength(1);
  await host.wait(replies[0].occurrence.id);
  expect(witness.count()).toBe(1);

  const submission = { cwd: host.workspace(), plan: { steps: [{ command: witness.command }] }, key: 'k' };
  const submitted = await Promise.all(clients.map((client) => client.mutate('jobs.submit', submission)));
  expect(new Set(submitted.map((reply) => reply.occurrence.id)).size).toBe(1);
  await host.wait(submitted[0].occurrence.id);
  expect(witness.count()).toBe(2);
  expect((await host.client.query('jobs.list', {})).items).toHaveLength(2);
  clients.map((client) => client.close());
});

test('a request id gives its saved reply before any other check, and conflicts with other input', async () => {
  const host = await startHost();
  const job = await host.define(quick);
  const [first, second] = await Promise.all([1, 2].map(() => trigger(host, job, { request_id: 'r' })));
  expect(second).toEqual(first);
  await host.wait(first.occurrence.id);
  await host.killDaemon();
  await host.client.query('sessions.acquire', { session_id: job.session_id });
  expect(await trigger(host, job, { request_id: 'r', takeover: true })).toEqual(first);
  expect((await host.client.query('sessions.inspect', { session_id: job.session_id })).session.controlled).toBe(true);
  const other = await host.json('jobs', 'run', job.id, '--key', 'other', '--revision', 1, '--request-id', 'r');
  expect(other).toMatchObject({ exitCode: 3, error: { code: 'request_conflict' } });
});

test('checks come in order: key, controller, revision, scope', async () => {
  const host = await startHost();
  const job = await host.define(quick);
  await host.ok('config', 'set', 'executors.process.env.EXTRA', '1');
  const { lease } = await host.client.query('sessions.acquire', { session_id: job.session_id });
  const { controller } = lease;
  await expect(trigger(host, job, { revision: 9 })).rejects.toMatchObject({ code: 'not_controller', exitCode: 4 });
  await expect(trigger(host, job, { revision: 9, controller })).rejects.toMatchObject({ code: 'stale_revision' });
  await expect(trigger(host, job, { controller })).rejects.toMatchObject({ code: 'scope_changed', exitCode: 3 });
  expect((await host.ok('jobs', 'inspect', job.id)).job).toMatchObject({ state: 'blocked', reason: 'scope_changed' });

  await host.ok('config', 'reset', 'executors');
  const { occurrence } = await trigger(host, job, { controller });
  expect(await trigger(host, job, { revision: 9 })).toMatchObject({
    duplicate: true,
    occurrence: { id: occurrence.id },
  });
  await expect(trigger(host, job, { key: 'other', controller })).rejects.toMatchObject({ code: 'consumed' });
});

test('a takeover ends the lease only if its request commits, and a restart frees every session', async () => {
  const host = await startHost();
  const job = await host.define(quick);
  const { session_id } = job;
  const { controller } = (await host.client.query('sessions.acquire', { session_id })).lease;
  const heartbeat = () => host.client.query('sessions.heartbeat', { session_id, controller });
  expect((await host.json('jobs', 'cancel', job.id, '--revision', 1)).exitCode).toBe(4);
  expect((await host.json('jobs', 'cancel', job.id, '--revision', 5, '--takeover')).exitCode).toBe(3);
  expect((await heartbeat()).lease.controller).toBe(controller);

  expect((await host.ok('jobs', 'cancel', job.id, '--revision', 1, '--takeover')).job.state).toBe('cancelled');
  await expect(heartbeat()).rejects.toMatchObject({ code: 'not_controller' });
  await host.client.query('sessions.acquire', { session_id });
  await host.killDaemon();
  expect((await host.ok('session', 'inspect', session_id)).session.controlled).toBe(false);
});

test('cancelling an idle job revokes only that job, for good', async () => {
  const host = await startHost();
  const job = await host.define(quick);
  await host.client.mutate('jobs.cancel', { job_id: job.id, revision: 1 });
  expect((await host.ok('tasks', 'inspect', job.task_id)).task.state).toBe('pending');
  await expect(trigger(host, job, { revision: 2 })).rejects.toMatchObject({ code: 'consumed' });
  const again = host.client.mutate('jobs.create', { task_id: job.task_id, revision: 1 });
  await expect(again).rejects.toMatchObject({ code: 'conflict' });
});

test('cancelling a task cancels its job and occurrence, and keeps the work done so far', async () => {
  const host = await startHost();
  const { id, task_id } = await host.submit({ steps: [{ command: `echo part > part.txt; ${host.gate().command}` }] });
  await host.output(id, /waiting/);
  await host.ok('tasks', 'cancel', task_id, '--revision', 1);
  const { occurrence, job } = await host.wait(id);
  expect(job.state).toBe('cancelled');
  expect(occurrence.result.changes).toEqual([{ path: 'part.txt', change: 'added' }]);
});

test.for([
  [
    'a revised plan',
    (host, task) => host.ok('tasks', 'revise', task, '--revision', 1, '--plan', host.file(quick)),
    'plan.steps',
  ],
  ['a changed executor', (host) => host.ok('config', 'set', 'executors.process.env.A', 'b'), 'executor.env.A'],
])('%s blocks the next grant, and nothing continues past it', async ([, change, field]) => {
  const host = await startHost();
  const [gate, witness] = [host.gate(), host.witness()];
  const { id, task_id } = await host.submit({ steps: [{ command: gate.command }, { command: witness.command }] });
  await host.output(id, /waiting/);
  await change(host, task_id);
  await gate.open();
  const { occurrence } = await host.wait(id);
  expect(occurrence).toMatchObject({ state: 'blocked', reason: 'scope_changed' });
  expect(occurrence.message).toContain(field);
  await host.killDaemon();
  const refused = await host.json('continue', id, '--extend', 'max_steps=9');
  expect(refused).toMatchObject({ exitCode: 3, error: { code: 'scope_changed' } });
  expect(witness.count()).toBe(0);
});

test('settings that a job does not use, even broken ones, do not block it', async () => {
  const host = await startHost();
  const job = await host.define(quick);
  await host.ok('config', 'set', 'executors.other.env.A', 'b');
  writeFileSync(join(host.state, 'config.json'), `${readFileSync(join(host.state, 'config.json'))} oops`);
  const { occurrence } = await trigger(host, job);
  expect((await host.wait(occurrence.id)).occurrence.state).toBe('succeeded');
  expect((await host.ok('status')).warnings[0]).toContain('not valid JSON');
  await expect(host.submit(quick)).rejects.toMatchObject({ code: 'invalid_input' });
});

test('lists come 32 to a page, newest first', async () => {
  const host = await startHost();
  const source = host.workspace();
  const jobs = [];
  for (let count = 0; count < 34; count++) {
    jobs.unshift((await host.define(quick, source)).id);
  }
  const first = await host.ok('jobs', 'list');
  const second = await host.ok('jobs', 'list', '--offset', first.next_offset);
  expect([first.next_offset, second.next_offset]).toEqual([32, null]);
  expect([...first.items, ...second.items].map((job) => job.id)).toEqual(jobs);
});

test('the host runs no more at once than `concurrency`, and a higher one takes effect at once', async () => {
  const host = await startHost({ settings: { concurrency: 1 } });
  const gate = host.gate();
  const first = await host.submit({ steps: [{ command: gate.command }] });
  const second = await host.submit(quick);
  await host.output(first.id, /waiting/);
  expect((await host.ok('status')).counts).toEqual({ running: 1, queued: 1 });
  await host.ok('config', 'set', 'concurrency', 2);
  expect((await host.wait(second.id)).occurrence.state).toBe('succeeded');
});
