import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { jitterOf } from '../../dist/triggers/schedules/slots.js';
import { writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';
import { addSchedule, every, itemsOf, slotOf } from '../support/schedules.ts';

const after = (name) => ({ kind: 'after', name });
const watching = (...globs) => ({ kind: 'watch', globs, quiet_ms: 200 });
const reasonsOf = async (schedule) => (await schedule.receipts()).map(({ reason, count }) => `${count} ${reason}`);

/** The id of the run that is the `count`th to be reserved with such a key. */
async function nthRun(host, kind, count) {
  let seen = 0;
  const event = await host.event(
    'occurrence.reserved',
    ({ data }) => data.key?.startsWith(`schedule:${kind}:`) && ++seen === count,
  );
  return event.occurrence_id;
}

test('`sal run --at` captures now and runs then, once, across a restart', async () => {
  const host = await startHost();
  const cwd = host.workspace();
  const submit = (at, key) => host.ok('run', '--cwd', cwd, '--at', at, '--key', key, '--', 'cat', 'a.txt');
  const [{ occurrence: late }, { occurrence: soon }] = [await submit('+2h', 'late'), await submit('+2s', 'soon')];
  writeFileSync(join(cwd, 'a.txt'), 'changed');
  await host.killDaemon();
  const { occurrence } = await host.wait(soon.id);
  expect([occurrence.state, occurrence.started_at >= soon.wake_at, await host.output(soon.id)]).toEqual([
    'succeeded',
    true,
    'a\n',
  ]);
  expect(await submit('+2s', 'soon')).toMatchObject({ duplicate: true });
  expect((await host.ok('status', late.id)).occurrence).toMatchObject({
    state: 'queued',
    waits_for: { cause: 'time' },
  });
  await host.ok('cancel', late.id);
});

test('a schedule with --at has one slot, and jitter puts a run off without changing its key', async () => {
  const host = await startHost();
  const once = await addSchedule(host, 'true', { name: 'once', schedule: { kind: 'once', at: '+1s' } });
  expect((await once.runOf(once.added.next_slot)).state).toBe('succeeded');
  expect(await once.definition()).toMatchObject({ next_slot: null, recent: [{}] });

  const anchor = Date.now() + 1500;
  const jittery = await addSchedule(host, 'true', { schedule: every(3_600_000, { anchor, jitter_ms: 1500 }) });
  const run = await jittery.runOf(anchor);
  expect(run.started_at).toBeGreaterThanOrEqual(slotOf(run) + jitterOf(jittery.added.schedule, 'nightly', anchor));
});

test('each success gives its follower one run or one receipt, across a crash, and nothing else does', async () => {
  const host = await startHost();
  const [order, gate] = [host.file('true', '.sh'), host.gate()];
  const leader = await addSchedule(host, `. ${order}`, { name: 'leader' });
  const follower = await addSchedule(host, gate.command, { name: 'follower', schedule: after(leader.added.id) });
  await leader.run('test');
  writeFileSync(order, 'false');
  await host.ok('tasks', 'finish', (await leader.run()).task_id, '--exception-reason', 'known');
  expect(await follower.occurrences()).toEqual([]);

  const held = host.gate();
  writeFileSync(order, held.command);
  const { id } = (await leader.change('run')).occurrence;
  await host.output(id, /waiting/);
  const { pid } = await host.daemon();
  host.crashAt('reservation-committed');
  await held.open();
  await host.replacementOf(pid);
  const following = await nthRun(host, 'after', 1);
  await host.output(following, /waiting/);

  writeFileSync(order, 'true');
  await leader.change('replace');
  await leader.run();
  await leader.run();
  await gate.open();
  await host.wait(following);
  await follower.change('pause');
  await leader.run();
  expect(await follower.occurrences()).toMatchObject([{ key: `schedule:after:${id}`, state: 'succeeded' }]);
  expect(await reasonsOf(follower)).toEqual(['2 overlap', '1 paused']);
});

test('cycles, unknown leaders, frozen watches and flags that do not go together are refused', async () => {
  const host = await startHost();
  const plan = host.file({ steps: [{ command: 'true' }] });
  const add = (name, ...flags) =>
    host.sal('schedules', 'add', plan, '--name', name, ...flags, { cwd: host.workspace() });
  expect((await add('a', '--manual')).stdout).toMatch(/When +on request/);
  expect((await add('b', '--after', 'a')).stdout).toMatch(/When +after a/);
  expect((await add('w', '--watch', '*.csv', '--source', 'live')).stderr).toContain('matches *.csv yet');
  for (const [cause, answer] of [
    ['a after b after a', host.sal('schedules', 'update', 'a', '--revision', 1, '--after', 'b')],
    ['c after c', add('c', '--after', 'c')],
    ['absent', add('d', '--after', 'absent')],
    ['frozen source', add('e', '--watch', '*.txt')],
    ['frozen source', host.sal('schedules', 'replace', 'w', '--source', 'frozen')],
    ['git:main source', add('e', '--watch', '*.txt', '--source', 'git:main')],
    ['inside the workspace', add('f', '--watch', '/etc/*', '--source', 'live')],
    ['only one of', add('g', '--manual', '--every', '1h')],
    ['--jitter go with', add('h', '--after', 'a', '--jitter', '1m')],
    ['past the next', add('i', '--every', '1m', '--jitter', '5m')],
    ['has passed', add('j', '--at', '2020-01-01 00:00')],
  ]) {
    expect(await answer).toMatchObject({ failed: true, stderr: expect.stringContaining(cause) });
  }
});

test('@reboot runs once for each boot, after the run that the reboot cut short is closed', async () => {
  const host = await startHost();
  const gate = host.gate();
  const timing = { kind: 'cron', expression: '@reboot', timezone: 'UTC' };
  const schedule = await addSchedule(host, gate.command, { schedule: timing, on_interrupt: 'close' });
  await host.restart();
  expect(await schedule.occurrences()).toEqual([]);

  await host.output((await schedule.change('run')).occurrence.id, /waiting/);
  await host.restart(() =>
    new Database(join(host.state, 'ledger.db')).exec(`UPDATE definitions SET seen = 'an earlier boot'`).close(),
  );
  const id = await nthRun(host, 'boot', 1);
  await gate.open();
  await host.wait(id);
  await host.killDaemon();
  expect((await schedule.occurrences()).map(({ state }) => state)).toEqual(['failed', 'succeeded']);
  expect(await schedule.receipts()).toEqual([]);
});

test('a watch runs after a change, once after all those during a run, and after those while the daemon was down', async () => {
  const host = await startHost();
  const [cwd, gate] = [host.workspace({ 'in/a.csv': '' }), host.gate()];
  const schedule = await addSchedule(host, `find . -name '*.csv' | cut -c3- | sort | xargs; ${gate.command}`, {
    cwd,
    source: 'live',
    schedule: watching('in/**/*.csv'),
  });
  const sees = async (count) => (await host.output(await nthRun(host, 'watch', count), /^(.*)\nwaiting/))[1];
  writeTree(cwd, { 'in/b.csv': '' });
  expect(await sees(1)).toBe('in/a.csv in/b.csv');
  writeTree(cwd, { 'in/c.csv': '', 'in/d.csv': '' });
  await gate.open();
  expect(await sees(2)).toBe('in/a.csv in/b.csv in/c.csv in/d.csv');
  await gate.open();
  await host.wait(await nthRun(host, 'watch', 2));

  await host.restart(() => rmSync(join(cwd, 'in'), { recursive: true }));
  expect(await sees(3)).toBe('');
  await gate.open();
  await host.wait(await nthRun(host, 'watch', 3));
  await schedule.change('pause');
  writeTree(cwd, { 'in/new/e.csv': '', 'in/other.txt': '' });
  await host.event('definition.skipped');
  expect([(await schedule.occurrences()).length, await reasonsOf(schedule)]).toEqual([3, ['1 paused']]);
});

test('a run in place that writes what it watches starts no loop, and the next real change starts it again', async () => {
  const host = await startHost();
  const cwd = host.workspace();
  const schedule = await addSchedule(host, 'echo more >> a.txt', {
    cwd,
    source: 'in-place',
    schedule: watching('*.txt'),
  });
  writeTree(cwd, { 'a.txt': 'edited\n' });
  await host.event('definition.skipped');
  expect([(await schedule.occurrences()).length, await reasonsOf(schedule)]).toEqual([2, ['1 own_writes']]);
  writeTree(cwd, { 'a.txt': 'again\n' });
  expect((await host.wait(await nthRun(host, 'watch', 3))).occurrence.state).toBe('succeeded');
});

test('a watch whose directory has gone says so, and goes on when it is back', async () => {
  const host = await startHost();
  const cwd = host.workspace();
  await addSchedule(host, 'true', { cwd, source: 'live', schedule: watching('*.txt') });
  await host.restart(() => renameSync(cwd, `${cwd}.old`));
  await expect.poll(() => itemsOf(host, 'timing'), { timeout: 60_000 }).toMatchObject([{ state: 'open' }]);
  await host.restart(() => mkdirSync(cwd));
  await nthRun(host, 'watch', 1);
  expect(await itemsOf(host, 'timing')).toMatchObject([{ state: 'resolved' }]);
});

test('a watch goes on in a directory that has taken the place of its own', async () => {
  const host = await startHost();
  const cwd = host.workspace();
  await addSchedule(host, 'true', { cwd, source: 'live', schedule: watching('*.txt') });
  writeTree(cwd, { 'a.txt': 'first' });
  await host.wait(await nthRun(host, 'watch', 1));
  rmSync(cwd, { recursive: true });
  writeTree(cwd, { 'b.txt': 'second' });
  await host.wait(await nthRun(host, 'watch', 2));
  writeTree(cwd, { 'b.txt': 'third' });
  expect((await host.wait(await nthRun(host, 'watch', 3))).occurrence.state).toBe('succeeded');
});

test("`replace` keeps an event's run that has yet to begin, and cancelling its leader tells the inbox", async () => {
  const host = await startHost();
  const gate = host.gate();
  await host.output((await host.submit({ steps: [{ command: gate.command }], locks: ['a'] })).id, /waiting/);
  const leader = await addSchedule(host, 'true', { name: 'leader' });
  const follower = await addSchedule(
    host,
    { steps: [{ command: 'true' }], locks: ['a'] },
    { schedule: after('leader') },
  );
  await leader.run();
  await follower.change('replace');
  await gate.open();
  await host.wait(await nthRun(host, 'again', 1));
  expect((await follower.occurrences()).map(({ state }) => state)).toEqual(['cancelled', 'succeeded']);

  await leader.change('cancel');
  expect(await itemsOf(host, 'timing')).toMatchObject([
    { state: 'open', title: expect.stringContaining('after leader') },
  ]);
  await addSchedule(host, 'true', { name: 'leader' });
  expect(await itemsOf(host, 'timing')).toMatchObject([{ state: 'resolved' }]);
});

test('a pause cancels a run that jitter has put off', async () => {
  const host = await startHost();
  const jittery = { missed: 'skip', jitter_ms: 86_400_000 };
  const anchor = [1500, 1501, 1502]
    .map((ms) => Date.now() + ms)
    .find((slot) => jitterOf(jittery, 'nightly', slot) > 600_000);
  const schedule = await addSchedule(host, 'true', { schedule: every(86_400_000, { anchor, jitter_ms: 86_400_000 }) });
  const id = await schedule.reservationFor(anchor);
  await schedule.change('pause');
  expect((await host.wait(id)).occurrence).toMatchObject({ state: 'cancelled', started_at: null });
});
