import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createHost, startHost } from '../support/host.ts';
import { mailbox } from '../support/mailbox.ts';
import { needs } from '../support/needs.ts';
import { addSchedule, hourMs, itemsOf, startHostWithClock } from '../support/schedules.ts';

const patiently = { timeout: 30_000 };

async function problemsOf(host) {
  const { health, exitCode } = await host.json('health');
  expect([exitCode, health.healthy]).toEqual(health.problems.length > 0 ? [1, false] : [0, true]);
  return health.problems.map(({ kind, schedule }) => (schedule ? `${kind} ${schedule}` : kind));
}

/** A schedule whose runs fail from `breakIt()` until `mend()`. */
async function breakable(host, params = {}) {
  const flag = host.path('broken');
  const schedule = await addSchedule(host, `test ! -e ${flag}`, { on_failure: 'close', ...params });
  return Object.assign(schedule, { breakIt: () => writeFileSync(flag, ''), mend: () => rmSync(flag) });
}

test('health starts no daemon, and answers when one hangs', async () => {
  const host = createHost();
  expect(await problemsOf(host)).toEqual(['down']);
  expect(existsSync(join(host.state, 'ledger.db'))).toBe(false);

  await host.ok('daemon', 'start');
  expect(await problemsOf(host)).toEqual([]);
  await (await addSchedule(host, 'false')).run();
  const { pid } = await host.daemon();
  process.kill(pid, 'SIGSTOP');
  const whileHung = await problemsOf(host).finally(() => process.kill(pid, 'SIGCONT'));
  expect(whileHung).toEqual(['down', 'held nightly']);
});

test('a change of settings names the schedules that it blocks, and they are flagged until rebound', async () => {
  const host = await startHost({ settings: { agents: { bot: { command: ['true'] } } } });
  await addSchedule(host, 'true', { name: 'plain' });
  await addSchedule(host, 'true', { name: 'mend', plan: { agent: 'bot', steps: [{ instruction: 'Mend it.' }] } });
  const { warnings } = await host.ok('agents', 'add', 'bot', '--model', 'small', '--', 'true');
  expect(warnings).toEqual([expect.stringContaining('"mend" will block as scope_changed: agent.model was unset')]);
  expect(await problemsOf(host)).toEqual(['scope_changed mend']);
  expect(await host.sal('doctor')).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('"mend" will block') });
  expect((await host.sal('schedules', 'list')).stdout).toMatch(/^mend +active \(scope_changed\)/m);

  await host.ok(.../`sal (.*)`/.exec(warnings[0])[1].split(' '));
  expect(await problemsOf(host)).toEqual([]);
  expect((await host.ok('config', 'set', 'executors.process.env.MODE', 'wide')).warnings).toHaveLength(2);
  expect((await host.ok('config', 'reset', 'executors')).warnings).toEqual([]);
  expect((await host.ok('agents', 'remove', 'bot')).warnings).toEqual([expect.stringContaining('Put that back')]);
});

test('a schedule that is held or failed last time fails health and doctor, until it succeeds or is paused', async () => {
  const host = await startHost();
  const [closing, holding] = [
    await breakable(host, { name: 'a' }),
    await breakable(host, { name: 'b', on_failure: 'hold' }),
  ];
  closing.breakIt();
  holding.breakIt();
  await closing.run('test');
  expect(await problemsOf(host)).toEqual([]);

  await closing.run();
  const { id } = await holding.run();
  expect(await problemsOf(host)).toEqual(['failed a', 'held b']);
  expect(await host.sal('doctor')).toMatchObject({ exitCode: 1, stdout: expect.stringContaining(`is held by ${id}`) });
  expect((await host.sal('health', '--prometheus')).stdout).toContain('consecutive_failures{schedule="b"} 1');
  await host.ok('cancel', id);
  await closing.change('replace');
  await host.ok('prune', '--keep', 0);
  expect(await problemsOf(host)).toEqual(['failed a', 'failed b']);

  closing.mend();
  await closing.run();
  await holding.change('pause');
  expect(await problemsOf(host)).toEqual([]);
  expect((await host.sal('doctor')).exitCode).toBe(0);
});

test('a missed --expect is a problem and an inbox item, which the next success settles', async (context) => {
  const host = await startHost();
  const schedule = await addSchedule(host, 'true', { expect_ms: 1000 });
  await host.event('inbox.opened');
  expect(await itemsOf(host, 'overdue')).toMatchObject([{ state: 'open', title: 'nightly: no success in 1s' }]);
  expect(await problemsOf(host)).toEqual(['overdue nightly']);
  await host.ok('schedules', 'replace', 'nightly', '--expect', '1h');
  expect(await problemsOf(host)).toEqual([]);
  expect((await schedule.definition()).expect_ms).toBe(hourMs);

  const travelling = await startHostWithClock(context);
  const daily = await addSchedule(travelling, 'true', { expect_ms: hourMs });
  await travelling.restart(() => travelling.setClock(Date.now() + 2 * hourMs));
  await travelling.event('inbox.opened');
  expect(await problemsOf(travelling)).toEqual(['overdue nightly']);
  await daily.run();
  expect(await itemsOf(travelling, 'overdue')).toMatchObject([{ state: 'resolved' }]);
  expect(await problemsOf(travelling)).toEqual([]);
});

test('notifications that fail are a problem', async () => {
  const host = await startHost({ settings: { notify: { command: 'false', attempts: 1 } } });
  await host.run({ steps: [{ command: 'true' }] });
  await host.event('notification.failed');
  expect(await problemsOf(host)).toEqual(['notifications']);
  await host.ok('config', 'set', 'notify.command', 'exit 0');
  await host.ok('notify', 'test');
  expect(await problemsOf(host)).toEqual([]);
});

test('a run that its `when` skips ends no failures, and schedules that a restore has paused are a problem', async () => {
  const host = await startHost();
  const idle = host.path('idle');
  const plan = { when: `test ! -e ${idle}`, steps: [{ command: 'false' }] };
  const schedule = await addSchedule(host, plan, { on_failure: 'close' });
  await schedule.run();
  writeFileSync(idle, '');
  expect((await schedule.run()).state).toBe('skipped');
  expect(await problemsOf(host)).toEqual(['failed nightly']);

  const backup = host.path('backup');
  await host.ok('backup', 'create', '--out', backup);
  await host.restart(() => host.ok('backup', 'restore', backup, '--yes'));
  expect(await problemsOf(host)).toContain('stopped nightly');
  await host.ok('schedules', 'resume', '--restored');
  expect(await problemsOf(host)).toEqual(['failed nightly']);
});

test('the metrics pass promtool, with the daemon up or down and whatever a schedule is called', async (context) => {
  needs(context, 'promtool');
  const host = await startHost();
  const { resolved_at } = await (await addSchedule(host, 'true', { name: 'say "hi" \\ é}' })).run();
  await addSchedule(host, 'true', { name: 'new' });
  const metrics = async () => {
    const { stdout, exitCode } = await host.sal('health', '--prometheus');
    expect([exitCode, execFileSync('promtool', ['check', 'metrics'], { input: stdout, encoding: 'utf8' })]).toEqual([
      0,
      '',
    ]);
    return stdout.split('\n');
  };
  const label = String.raw`{schedule="say \"hi\" \\ é}"}`;
  const ofSchedule = [
    `sal_schedule_last_success_timestamp_seconds${label} ${resolved_at / 1000}`,
    expect.stringContaining(`sal_schedule_last_duration_seconds${label} `),
  ];
  expect(await metrics()).toEqual(expect.arrayContaining(['sal_up 1', 'sal_healthy 1', ...ofSchedule]));
  await host.ok('daemon', 'stop');
  expect(await metrics()).toEqual(expect.arrayContaining(['sal_up 0', 'sal_healthy 0', ...ofSchedule]));
});

test('the heartbeat beats only while the host is healthy', async () => {
  const host = await startHost();
  const schedule = await breakable(host);
  schedule.breakIt();
  await schedule.run();
  const beats = host.witness();
  await host.ok('config', 'set', 'heartbeat', JSON.stringify({ command: `echo beat >> ${beats.path}`, everyMs: 100 }));
  expect(await problemsOf(host)).toEqual(['failed nightly']);
  expect(beats.count()).toBe(0);
  schedule.mend();
  await schedule.run();
  await expect.poll(beats.count, patiently).toBeGreaterThan(1);
});

test('an alert has the host, the step or check, its exit code and the end of its output, with secrets masked', async () => {
  const box = mailbox();
  const host = await startHost({ settings: { notify: { command: box.command } } });
  await host.ok('secrets', 'set', 'TOKEN', { input: 'a-long-secret-value' });
  const command = 'seq 5000; echo "refused $TOKEN" >&2; exit 7';
  const failed = await host.run({ secrets: ['TOKEN'], steps: [{ command: 'true' }, { key: 'upload', command }] });
  const acceptance = [
    { key: 'unit', command },
    { key: 'lint', command: 'echo fine' },
  ];
  await host.run({ secrets: ['TOKEN'], steps: [{ command: 'true' }], acceptance });

  await expect.poll(() => box.items().length, patiently).toBe(2);
  const usual = { host: hostname(), exit_code: 7, output: expect.stringMatching(/^49\d\d\n.*\n5000\nrefused \S/s) };
  expect(box.items()).toMatchObject([
    { ...usual, step: 'upload', check: null },
    { ...usual, step: null, check: 'unit' },
  ]);
  expect(JSON.stringify(box.items())).not.toContain('a-long-secret-value');

  const { id } = failed.occurrence;
  const lines = () =>
    readFileSync(join(host.state, 'host.log'), 'utf8')
      .split('\n')
      .filter((line) => line.includes(id));
  await expect
    .poll(lines, patiently)
    .toEqual([expect.stringMatching(/ started$/), expect.stringMatching(/ failed \(step_failed\) after \d/)]);
});

test('with a cooldown, failures in a row alert once, then as a reminder with a count, and once more at their end', async (context) => {
  const box = mailbox();
  const notify = { command: box.command, results: false, cooldownMs: hourMs };
  const host = await startHostWithClock(context, { settings: { notify } });
  const schedule = await breakable(host);
  schedule.breakIt();
  await schedule.run();
  await box.receives('failed');
  await schedule.run();
  await host.restart();
  await schedule.run();
  host.setClock(Date.now() + 2 * hourMs);
  await schedule.run();
  await schedule.run();
  schedule.mend();
  await schedule.run();
  await schedule.run();
  await box.receives('recovered');
  schedule.breakIt();
  await schedule.run();
  await expect
    .poll(() => box.items().map(({ title }) => title), patiently)
    .toEqual([
      'nightly: failed (step_failed)',
      'nightly: failed (step_failed), 4 times in a row',
      'nightly: recovered, after 5 failures',
      'nightly: failed (step_failed)',
    ]);
});
