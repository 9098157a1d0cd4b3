import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scriptedAgent } from '../support/agents.ts';
import { commitAll, describeTree, git, writeTree } from '../support/files.ts';
import { createHost, startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';
import { addSchedule, every, hourMs, slotOf } from '../support/schedules.ts';

const resolved = expect.any(Number);
const outputOf = async (host, schedule) => host.output((await schedule.run()).id);

test('a template made of a task is idle, and each key gives one fresh session, task and job', async () => {
  const host = await startHost();
  const cwd = host.workspace();
  const { session } = await host.client.mutate('sessions.create', { cwd });
  const plan = { steps: [{ command: 'cat a.txt; echo changed > a.txt' }] };
  const { task } = await host.client.mutate('tasks.create', { session_id: session.id, plan });
  const create = (revision) =>
    host.json('schedules', 'create', task.id, '--name', 'Daily repair', '--revision', revision);
  expect((await create(2)).exitCode).toBe(3);
  const { definition } = await create(1);
  expect(definition).toMatchObject({ revision: 1, status: 'active', schedule: null, source: 'frozen', recent: [] });
  writeTree(cwd, { 'a.txt': 'edited later\n' });

  const run = (key, revision = 1) => host.json('schedules', 'run', definition.id, '--key', key, '--revision', revision);
  const first = (await host.wait((await run('one')).occurrence.id)).occurrence;
  const second = (await host.wait((await run('two')).occurrence.id)).occurrence;
  expect([await host.output(first.id), await host.output(second.id)]).toEqual(['a\n', 'a\n']);
  const ids = [first, second].flatMap(({ session_id, task_id, job_id }) => [session_id, task_id, job_id]);
  expect(new Set([session.id, task.id, ...ids]).size).toBe(8);

  const update = ['schedules', 'update', 'Daily repair', '--revision', 1, '--status', 'paused'];
  const paused = await host.ok(...update, '--schedule', host.file(every(hourMs, { anchor: 0 })));
  expect(paused.definition).toMatchObject({ revision: 2, status: 'paused', next_slot: null });
  expect(paused.definition.schedule).toEqual(every(hourMs, { anchor: 0, missed: 'catch_up', max_catch_up: 1 }));
  expect((await host.json(...update)).error.code).toBe('stale_revision');
  expect(await run('one')).toMatchObject({ exitCode: 0, duplicate: true, occurrence: { id: first.id } });
  expect([(await run('three', 2)).exitCode, (await run('schedule:1:5', 2)).exitCode]).toEqual([3, 2]);
  expect((await host.ok('schedules', 'occurrences', 'Daily repair')).items).toMatchObject([second, first]);
});

test("only the controller of a template's session changes it", async () => {
  const host = await startHost();
  const schedule = await addSchedule(host, 'true');
  await host.client.query('sessions.acquire', { session_id: schedule.added.session_id });
  for (const verb of ['pause', 'run', 'cancel']) {
    await expect(schedule.change(verb)).rejects.toMatchObject({ code: 'not_controller' });
  }
  expect((await schedule.change('pause', { takeover: true })).definition.status).toBe('paused');
});

test('`add` starts the daemon, takes the zone of the host, and says what will happen', async () => {
  const host = createHost({ env: { TZ: 'Asia/Tokyo' } });
  const add = (name, ...rest) => host.sal('schedules', 'add', '--name', name, '--cwd', host.workspace(), ...rest);
  const unplaced = await add('tidy', '--daily', '09:00', '--', 'true');
  expect([unplaced.exitCode, unplaced.stderr]).toEqual([2, expect.stringContaining('--source in-place')]);

  const plan = host.file({ steps: [{ command: 'true' }] });
  const { stdout, stderr } = await add('tidy', '--daily', '09:00', plan);
  expect(stdout).toContain('daily at 09:00 (Asia/Tokyo)');
  expect(stdout.match(/ 09:00:00/g)).toHaveLength(3);
  expect(stdout).toMatch(/frozen: .*\nOn failure +hold: /);
  expect(stderr).toContain('No notification is set');
  expect((await add('tidy', '--every', '1h', plan)).exitCode).toBe(3);
  expect((await add('never', '--cron', '0 0 31 4 *', plan)).exitCode).toBe(2);
  const closing = await add('other', '--cron', '@yearly', '--on-failure', 'close', '--source', 'live', '--', 'true');
  expect([closing.exitCode, closing.stderr]).toEqual([0, expect.not.stringContaining('notification')]);
  expect((await host.ok('schedules', 'list')).items.map(({ name }) => name)).toEqual(['other', 'tidy']);
});

test('a new time keeps the zone and the policies that are not given again', async () => {
  const host = await startHost();
  const kept = ['--tz', 'Asia/Tokyo', '--gap', 'next', '--missed', 'skip'];
  const plan = host.file({ steps: [{ command: 'true' }] });
  await host.ok('schedules', 'add', plan, '--name', 'n', '--cwd', host.workspace(), '--cron', '@yearly', ...kept);
  const change = async (...args) => (await host.ok('schedules', ...args)).definition.schedule;
  const before = { timezone: 'Asia/Tokyo', gap: 'next', missed: 'skip' };
  expect(await change('update', 'n', '--revision', 1, '--daily', '04:00')).toMatchObject({ ...before, time: '04:00' });
  expect(await change('replace', 'n', '--cron', '@monthly', '--gap', 'skip')).toMatchObject({ ...before, gap: 'skip' });
  expect(await change('update', 'n', '--revision', 3, '--every', '1h')).toMatchObject({ missed: 'skip' });
  const repeatable = ['update', 'n', '--revision', 4, '--cron', '@yearly', '--request-id', 'once'];
  expect(await change(...repeatable)).toEqual(await change(...repeatable));
});

test('a live source is captured for each run, and only in place is the directory written', async () => {
  const host = await startHost();
  const cwd = host.workspace();
  const work = 'cat a.txt; echo made > made.txt';
  const live = await addSchedule(host, work, { cwd, source: 'live', name: 'live' });
  const inPlace = await addSchedule(host, work, { cwd, source: 'in-place', name: 'in place' });
  for (const text of ['first\n', 'second\n']) {
    writeTree(cwd, { 'a.txt': text });
    expect(await outputOf(host, live)).toBe(text);
  }
  expect(existsSync(join(cwd, 'made.txt'))).toBe(false);
  const occurrence = await inPlace.run();
  expect(occurrence).toMatchObject({ state: 'succeeded', root: cwd, result: { artifact: null } });
  expect(readFileSync(join(cwd, 'made.txt'), 'utf8')).toBe('made\n');
  const guarded = { steps: [{ command: 'true' }], protect: ['a.txt'] };
  await expect(addSchedule(host, guarded, { source: 'in-place' })).rejects.toThrow('needs a capture');
});

test('a git source is a clean checkout of its ref as it is then, with no way back', async (context) => {
  needs(context, 'git');
  const host = await startHost();
  const cwd = commitAll(host.workspace({ 'a.txt': 'first\n', 'part/b.txt': 'b\n' }));
  const schedule = await addSchedule(host, 'cat *.txt; git status --short; git remote', { cwd, source: 'git:main' });
  writeTree(cwd, { 'a.txt': 'second\n' });
  git(cwd, 'commit', '-qam', 'Second');
  git(cwd, 'update-ref', 'refs/remotes/origin/next', 'HEAD');
  const linked = host.path('linked');
  git(cwd, 'worktree', 'add', '-q', '--detach', linked, 'HEAD^');
  writeTree(cwd, { 'a.txt': 'uncommitted\n', 'untracked.txt': 'untracked\n' });
  const before = describeTree(cwd);

  expect([await outputOf(host, schedule), await outputOf(host, schedule)]).toEqual(['second\n', 'second\n']);
  const captures = (await schedule.occurrences()).map(({ result }) => result.tree_digest);
  expect(captures[0]).toBe(captures[1]);
  const ofLinked = await addSchedule(host, 'cat a.txt', { cwd: linked, source: 'git:origin/next', name: 'linked' });
  expect(await outputOf(host, ofLinked)).toBe('second\n');
  const ofPart = await addSchedule(host, 'ls', { cwd: join(cwd, 'part'), source: 'git:main', name: 'part' });
  expect(await outputOf(host, ofPart)).toBe('b.txt\n');
  expect(describeTree(cwd)).toEqual(before);
  for (const source of ['git:absent', 'git:--all']) {
    await expect(addSchedule(host, 'true', { cwd, source, name: 'bad' })).rejects.toMatchObject({
      code: 'invalid_input',
    });
  }
});

test('a failure holds the schedule, which `list` shows, until it is retried or continued', async () => {
  const host = await startHost();
  const repaired = host.path('repaired');
  const schedule = await addSchedule(host, `test -e ${repaired}`);
  const failed = await schedule.run();
  expect(failed).toMatchObject({ state: 'failed', resolved_at: null });
  expect((await host.sal('schedules', 'list')).stdout).toMatch(new RegExp(`nightly .* x +${failed.id} failed`));
  await expect(schedule.change('run')).rejects.toThrow(failed.id);
  const again = (await host.json('retry', failed.id)).occurrence;
  expect((await schedule.definition()).held_by.id).toBe(again.id);
  writeTree(repaired, {});
  expect((await host.ok('continue', again.id)).occurrence.state).toBe('succeeded');
  const recent = [{ state: 'succeeded' }, { state: 'cancelled' }];
  expect(await schedule.definition()).toMatchObject({ held_by: null, recent });
});

test('--on-failure close resolves a failure, a timeout and a spent limit, and the next slot runs', async () => {
  const host = await startHost();
  const closing = (name, plan, more) => addSchedule(host, plan, { name, on_failure: 'close', ...more });
  const checked = await closing('check', { steps: [{ command: 'true' }], acceptance: [{ command: 'false' }] });
  const slow = await closing('slow', { steps: [{ command: 'sleep 999', timeout_ms: 100 }] });
  const bounded = await closing('bounded', { steps: [{ command: 'true' }, { command: 'true' }] }, { max_steps: 1 });
  expect(await checked.run()).toMatchObject({ state: 'failed', reason: 'check_failed', resolved_at: resolved });
  expect(await slow.run()).toMatchObject({ state: 'failed', reason: 'timeout', resolved_at: resolved });
  expect(await bounded.run()).toMatchObject({ state: 'failed', reason: 'limit', resolved_at: resolved });

  const failing = await closing('failing', 'echo partial > made.txt; false', { schedule: every(1000) });
  const first = await failing.runOf(failing.added.next_slot);
  const isLater = ({ data }) => slotOf(data) > slotOf(first);
  const later = await host.event('occurrence.reserved', isLater);
  expect((await host.wait(later.occurrence_id)).occurrence).toMatchObject({ state: 'failed', resolved_at: resolved });
  expect((await host.sal('diff', first.id)).stdout).toContain('+partial');
});

test('`test` follows one run, even while paused, and neither it nor its retry holds the schedule', async () => {
  const host = await startHost();
  const schedule = await addSchedule(host, 'echo tried; no-such-tool', { schedule: every(hourMs) });
  await schedule.change('pause');
  expect(await host.sal('schedules', 'test', 'nightly')).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/tried\n.*no-such-tool/),
  });
  const [tested] = await schedule.occurrences();
  expect((await host.json('retry', tested.id)).occurrence).toMatchObject({ state: 'failed', resolved_at: resolved });
  expect((await schedule.definition()).held_by).toBeNull();
});

test('`replace` shows what differs, and its successor keeps the name, timing, keys and history', async () => {
  const host = await startHost();
  const [cwd, gate] = [host.workspace(), host.gate()];
  const schedule = await addSchedule(host, gate.command, { cwd, schedule: every(hourMs), on_failure: 'close' });
  const { id } = (await schedule.change('run', { key: 'once' })).occurrence;
  writeTree(cwd, { 'a.txt': 'new\n' });
  const plan = host.file({ steps: [{ command: 'cat a.txt' }] });
  const dryRun = [plan, '--on-failure', 'hold', '--dry-run'];
  const { stdout, stderr } = await host.sal('schedules', 'replace', 'nightly', ...dryRun);
  expect(stderr).toContain('No notification is set');
  expect(stdout).toMatch(/plan\.steps\.0\.command was .* "cat a\.txt".*workspace\.tree_digest was/s);
  expect((await schedule.definition()).id).toBe(schedule.added.id);

  const { definition } = await host.ok('schedules', 'replace', 'nightly', plan);
  const { id: predecessor_id, next_slot } = schedule.added;
  expect(definition).toMatchObject({ predecessor_id, next_slot, revision: 2, on_failure: 'close', held_by: { id } });
  await expect(schedule.change('run')).rejects.toMatchObject({ code: 'conflict' });
  await gate.open();
  expect((await host.wait(id)).occurrence.state).toBe('succeeded');
  expect(await schedule.change('run', { key: 'once' })).toMatchObject({ duplicate: true, occurrence: { id } });
  expect(await outputOf(host, schedule)).toBe('new\n');
  expect((await host.json('schedules', 'run', predecessor_id)).error.message).toContain(definition.id);

  await host.sal('schedules', 'replace', 'nightly', '--source', 'live', '--', 'echo', 'third');
  expect(await outputOf(host, schedule)).toBe('third\n');
  expect(await schedule.occurrences()).toHaveLength(3);
  expect((await host.ok('schedules', 'list')).items).toMatchObject([{ name: 'nightly', source: 'live', revision: 3 }]);
});

test("`replace` takes a new prompt, and doesn't reset the day's use of a daily cap", async () => {
  const host = await startHost({ settings: { agents: { agent: scriptedAgent([[]]).route } } });
  const work = (prompt) => ['--agent', 'agent', '--prompt', prompt, '--check', 'true'];
  const plan = { agent: 'agent', steps: [{ instruction: 'Go.' }], acceptance: [{ command: 'true' }] };
  const schedule = await addSchedule(host, plan, { daily_cap: { requests: 1 }, on_failure: 'close' });
  expect((await schedule.run()).state).toBe('succeeded');
  const { changes } = await host.ok('schedules', 'replace', 'nightly', ...work('Go on.'));
  expect(changes).toContain('plan.steps.0.instruction was "Go." and is now "Go on.".');
  expect(await schedule.run()).toMatchObject({ state: 'failed', reason: 'limit', resolved_at: resolved });

  const lost = { ...plan, steps: [{ instruction: 'Go.', role: 'absent.md' }] };
  await expect(addSchedule(host, lost, { name: 'lost' })).rejects.toThrow('absent.md');
});
