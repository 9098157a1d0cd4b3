import { existsSync, readdirSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { statePaths } from '../../dist/base/state-paths.js';
import { identityOf } from '../../dist/executors/process-table.js';
import { describeTree, writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';
import { addSchedule, every, itemsOf } from '../support/schedules.ts';

const inspect = async (host, id) => (await host.client.query('occurrences.inspect', { occurrence_id: id })).occurrence;
const succeeds = (host, id) => host.event('occurrence.succeeded', (event) => event.occurrence_id === id);

test.for([
  ['reservation-committed', 'frozen'],
  ['capture-committed', 'live'],
  ['root-staged', 'frozen'],
  ['root-published', 'frozen'],
  ['root-published', 'live'],
  ['admission-uncommitted', 'frozen'],
  ['admission-committed', 'frozen'],
])('killed at %s, a %s schedule resumes under the same ids', async ([point, source]) => {
  const host = await startHost();
  const witness = host.witness();
  const schedule = await addSchedule(host, `${witness.command}; cat a.txt`, { source });
  const { pid } = await host.daemon();
  host.crashAt(point);
  const { definition } = await schedule.change('update', { revision: 1, schedule: every(1000) });
  await host.replacementOf(pid);
  const id = await schedule.reservationFor(definition.next_slot);
  const { occurrence, task } = await host.wait(id);
  await schedule.change('pause');

  const reserved = await host.event('occurrence.reserved');
  const restarted = await host.event('worker.started', ({ seq }) => seq > reserved.seq);
  expect([reserved.occurrence_id, task.attempts[0].worker_id]).toEqual([id, restarted.data.worker_id]);
  expect(occurrence).toMatchObject({ state: 'succeeded', root: join(host.state, 'roots', id) });
  expect([task.session_id, await host.output(id)]).toEqual([occurrence.session_id, 'a\n']);
  expect(witness.lines().filter((line) => line === id)).toHaveLength(1);
  const runs = await schedule.occurrences();
  expect(runs.filter(({ key }) => key === occurrence.key)).toHaveLength(1);
  const { items: jobs } = await host.client.query('jobs.list', {});
  expect(jobs.filter((job) => job.occurrence_id === null)).toEqual([]);
});

/** A reservation that is blocked, because something else has its root's name. */
async function conflictingRoot(host) {
  const witness = host.witness();
  const cwd = host.workspace();
  const schedule = await addSchedule(host, witness.command, { cwd, source: 'live' });
  // Without its source the reservation waits, which leaves time to take the name of its root.
  renameSync(cwd, `${cwd}-away`);
  const { id, root } = await schedule.run();
  writeTree(root, { 'mine.txt': 'not yours' });
  renameSync(`${cwd}-away`, cwd);
  await host.event('occurrence.blocked', ({ data }) => data.message.includes('left untouched'));
  return { schedule, witness, id, root, before: describeTree(root, { times: true }) };
}

test('a conflicting root is left untouched and shows in the inbox, until it is moved away', async () => {
  const host = await startHost();
  const { schedule, witness, id, root, before } = await conflictingRoot(host);
  await schedule.change('update', { revision: 1, schedule: every(1000) });
  await host.killDaemon();
  await host.event('definition.skipped', ({ data }) => data.reason === 'overlap');
  expect(await inspect(host, id)).toMatchObject({ state: 'blocked', reason: 'provisioning', job_id: null });
  const item = { state: 'open', revision: 2, occurrence_id: id, detail: expect.stringContaining(root) };
  expect(await itemsOf(host, 'blocked')).toMatchObject([item]);
  expect([describeTree(root, { times: true }), witness.count()]).toEqual([before, 0]);

  renameSync(root, host.path('moved'));
  await succeeds(host, id);
  expect(witness.lines()[0]).toBe(id);
  expect(await itemsOf(host, 'blocked')).toMatchObject([{ state: 'resolved' }]);
});

test('`continue` provisions a blocked reservation again, under its id', async () => {
  const host = await startHost();
  const { id } = await conflictingRoot(host);
  expect(await host.json('continue', id)).toMatchObject({ exitCode: 1, occurrence: { id, reason: 'provisioning' } });
});

test.for(['cancel', 'retry'])("`%s` resolves a blocked reservation, and leaves the other's root", async (verb) => {
  const host = await startHost();
  const { schedule, witness, id, root, before } = await conflictingRoot(host);
  const { occurrence } = await host.ok(verb, id);
  expect((await host.wait(id)).occurrence).toMatchObject({ state: 'cancelled', resolved_at: expect.any(Number) });
  expect(witness.lines()).toEqual(verb === 'retry' ? [occurrence.id] : []);
  expect((await schedule.run()).state).toBe('succeeded');
  await host.client.mutate('storage.prune', { max_count: 1 });
  expect(describeTree(root, { times: true })).toEqual(before);
});

test('a live run keeps the capture that committed, whatever becomes of the source after a crash', async () => {
  const host = await startHost();
  const cwd = host.workspace();
  const schedule = await addSchedule(host, 'cat a.txt', { cwd, source: 'live' });
  const { pid } = await host.daemon();
  host.crashAt('root-published');
  const { id } = (await schedule.change('run')).occurrence;
  await expect.poll(() => readdirSync(host.crashPoints), { timeout: 30_000, interval: 5 }).toEqual([]);
  writeTree(cwd, { 'a.txt': 'later\n' });
  await host.replacementOf(pid);
  expect([(await host.wait(id)).occurrence.state, await host.output(id)]).toEqual(['succeeded', 'a\n']);
});

test('a changed scope admits nothing, until the change is undone or reviewed', async () => {
  const host = await startHost();
  const setMode = (mode) => host.ok('config', 'set', 'executors.process', JSON.stringify({ env: { MODE: mode } }));
  await setMode('safe');
  const schedule = await addSchedule(host, 'echo $MODE');
  await setMode('wide');
  await expect(schedule.change('run')).rejects.toMatchObject({ code: 'scope_changed' });
  const { definition } = await schedule.change('update', { revision: 1, schedule: every(1000) });
  const { id, ...blocked } = await schedule.runOf(definition.next_slot);
  await schedule.change('pause');
  expect(blocked).toMatchObject({ reason: 'scope_changed', task_id: null, message: expect.stringContaining('MODE') });
  expect(existsSync(blocked.root)).toBe(false);
  expect((await host.json('continue', id)).error.code).toBe('scope_changed');
  await setMode('safe');
  await succeeds(host, id);
  expect(await host.output(id)).toBe('safe\n');

  await setMode('wide');
  const { changes } = await schedule.change('replace');
  expect(changes).toEqual(['executor.env.MODE was "safe" and is now "wide".']);
  expect(await host.output((await schedule.run('test')).id)).toBe('wide\n');
});

test('an interruption holds even a closing schedule, until an operator continues it', async () => {
  const host = await startHost();
  const schedule = await addSchedule(host, 'test -e begun || { touch begun; echo in; sleep 999; }', {
    on_failure: 'close',
  });
  const { id } = (await schedule.change('run')).occurrence;
  await host.output(id, /in/);
  await host.killDaemon();
  expect(await schedule.definition()).toMatchObject({ held_by: { id, reason: 'interrupted', resolved_at: null } });
  expect((await host.ok('continue', id)).occurrence).toMatchObject({ id, state: 'succeeded' });
});

test('cancelling a schedule cancels its run in the same commit, and recovery ends the processes', async () => {
  const host = await startHost();
  const schedule = await addSchedule(host, 'echo "pid $$."; sleep 999');
  const { id } = (await schedule.change('run')).occurrence;
  const [, shell] = await host.output(id, /pid (\d+)\./);
  const { pid } = await host.daemon();
  host.crashAt('cancel-committed');
  await host.sal('schedules', 'cancel', 'nightly');
  await host.replacementOf(pid);
  const cancelled = { state: 'cancelled' };
  expect(await host.wait(id)).toMatchObject({ occurrence: cancelled, job: cancelled, task: cancelled });
  expect(identityOf(Number(shell))).toBeNull();
  expect(await schedule.definition()).toMatchObject({ status: 'cancelled', held_by: null });
  for (const refused of [
    ['schedules', 'resume', 'nightly'],
    ['schedules', 'run', 'nightly'],
    ['retry', id],
  ]) {
    expect((await host.json(...refused)).exitCode).toBe(3);
  }
});

test('a large template is staged before its slot, and gets its name only from the reservation', async () => {
  const host = await startHost();
  const cwd = host.workspace(Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`f${index}`, `${index}`])));
  const schedule = await addSchedule(host, 'ls -di .; ls | wc -l', { cwd });
  const { scratch } = statePaths(host.state);
  const staged = () => readdirSync(scratch).filter((name) => name.startsWith('root_'));
  const { definition } = await schedule.change('update', { revision: 1, schedule: every(5000) });
  await expect.poll(staged, { timeout: 30_000, interval: 5 }).toHaveLength(1);
  const { ino } = statSync(join(scratch, staged()[0]));
  expect(readdirSync(join(host.state, 'roots'))).toEqual([]);
  const { id } = await schedule.runOf(definition.next_slot);
  expect((await host.output(id)).trim().split(/\s+/)).toEqual([`${ino}`, '.', '100']);
  await schedule.change('pause');
  await expect.poll(staged, { timeout: 30_000 }).toEqual([]);
});

test('nothing is staged for a schedule that a failure holds up', async () => {
  const host = await startHost();
  const cwd = host.workspace(Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`f${index}`, `${index}`])));
  const gate = host.gate();
  const schedule = await addSchedule(host, `${gate.command}; exit 1`, { cwd });
  const { occurrence } = await schedule.change('run');
  await host.output(occurrence.id, /waiting/);
  await schedule.change('update', { revision: 1, schedule: every(1000) });
  const staged = () => readdirSync(statePaths(host.state).scratch).filter((name) => name.startsWith('root_'));
  await expect.poll(staged, { timeout: 30_000 }).toHaveLength(1);

  await gate.open();

  await expect.poll(staged, { timeout: 30_000 }).toEqual([]);
});
