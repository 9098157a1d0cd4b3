import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startHostOnDisk } from '../rigs/disk.ts';
import { whileFrozen } from '../rigs/frozen.mjs';
import { startHost } from '../support/host.ts';
import { addSchedule } from '../support/schedules.ts';

const planOf = (command, more) => ({ steps: [{ command }], ...more });

/** Takes 120 MiB, in a child of the step, and holds it. */
const holding = (milliseconds) =>
  `'${process.execPath}' -e 'const held = Buffer.alloc(120 * 2 ** 20, 1); setTimeout(() => held.length, ${milliseconds})'; exit`;

test('without a control group, a memory limit is kept by samples, which it says, and can be extended', async () => {
  const host = await startHost();
  const first = host.path('first');
  const command = `if [ ! -e ${first} ]; then touch ${first}; ${holding(200_000)}; fi; ${holding(3000)}`;
  const flags = ['--cwd', host.workspace(), '--limit', 'memory=64M', '--retry', 2];
  const { occurrence, task, exitCode } = await host.json('run', ...flags, '--', 'sh', '-c', command);
  expect([exitCode, occurrence.reason, task.attempts.length]).toEqual([1, 'out_of_memory', 1]);
  expect(occurrence.message).toMatch(/limit of 64.0 MiB.*approximate/);
  expect(task.attempts[0]).toMatchObject({
    measured_by: 'sampled',
    peak_memory: expect.toSatisfy((bytes) => bytes > 2 ** 26),
  });

  expect((await host.sal('status', occurrence.id)).stdout).toContain(`continue ${occurrence.id} --extend memory=128M`);
  await host.ok('continue', occurrence.id, '--extend', 'memory=1G');
  expect((await host.sal('status', occurrence.id)).stdout).toMatch(
    /Peak memory +1\d\d\.\d MiB of 1.0 GiB \(approximate/,
  );
  expect((await host.sal('run', ...flags, '--', 'true')).stderr).toContain('memory limit is approximate');
  for (const [limit, cause] of [
    ['memory=512', 'give its unit'],
    ['disk=lots', 'is not a size'],
  ]) {
    expect(await host.sal('run', '--limit', limit, '--', 'true')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining(cause),
    });
  }
});

test('a disk limit bounds the growth of a root over all its steps, and not what it was given', async () => {
  const host = await startHost();
  const source = host.workspace({ large: Buffer.alloc(4 * 2 ** 20, 1) });
  const run = async (...commands) =>
    (await host.run({ steps: commands.map((command) => ({ command })), limits: { disk: '3M' } }, source)).occurrence;
  const write = (name) => `head -c 2M /dev/zero > ${name}`;
  expect((await run(write('one'), 'chmod +x large')).state).toBe('succeeded');
  const twice = await run(write('one'), `echo kept > note; ${write('two')}`);
  expect(twice).toMatchObject({
    reason: 'out_of_disk',
    message: expect.stringMatching(/limit of 3.0 MiB.*undone: two\.$/),
  });
  expect(readdirSync(twice.root)).toEqual(['large', 'note', 'one']);
  expect((await run(`${write('one')}; ${write('two')}; sleep 999`)).reason).toBe('out_of_disk');
});

test.for(['step', 'setup'])('what an interrupted %s wrote still counts against the disk limit', async (kind) => {
  const host = await startHost();
  const command = 'if [ -e one ]; then name=two; else name=one; fi; head -c 2M /dev/zero > $name';
  const first = `${command}; [ $name = two ] || { echo written; sleep 999; }`;
  const plan = kind === 'step' ? planOf(first) : planOf('true', { setup: first });
  const { id } = await host.submit({ ...plan, limits: { disk: '3M' } });
  await host.output(id, /^written$/m);
  await host.killDaemon();
  expect((await host.wait(id)).occurrence.reason).toBe('interrupted');

  expect((await host.json('continue', id)).occurrence.reason).toBe('out_of_disk');
});

test('undoing what an attempt wrote never takes a captured file out of its result', async () => {
  const host = await startHost();
  const source = host.workspace({ 'data.db': 'precious', moved: Buffer.alloc(4 * 2 ** 20, 1) });
  const command = 'mv moved there; head -c 3M /dev/zero >> data.db';
  const { occurrence } = await host.run(planOf(command, { limits: { disk: '1M' } }), source);
  expect(occurrence.message).toMatch(/undone: data\.db\.$/);
  expect(occurrence.result.changes.map(({ path }) => path)).toEqual(['moved', 'there']);
});

test('a run in place is not charged for the state directory in its source', async () => {
  const host = await startHost();
  const gate = host.gate();
  const plan = planOf(gate.command, { limits: { disk: '1M' } });
  const schedule = await addSchedule(host, plan, { cwd: host.directory, source: 'in-place' });
  const { id } = (await schedule.change('run')).occurrence;
  await host.output(id, /waiting/);
  await host.run(planOf('head -c 5M /dev/urandom > large'));
  await gate.open();
  expect((await host.wait(id)).occurrence.state).toBe('succeeded');
});

test('a run in place that passes its disk limit is stopped, and nothing is removed from its source', async () => {
  const host = await startHost();
  const cwd = host.workspace();
  const plan = planOf('head -c 2M /dev/zero > mine', { limits: { disk: '1M' } });
  const schedule = await addSchedule(host, plan, { cwd, source: 'in-place', on_failure: 'close' });
  expect(await schedule.run()).toMatchObject({ reason: 'out_of_disk', resolved_at: expect.any(Number) });
  expect(existsSync(join(cwd, 'mine'))).toBe(true);
});

test.for([
  ['blocks', 'cat /dev/zero > hog; sleep 999'],
  ['blocks at once, and exits', 'cat /dev/zero > hog'],
  ['inodes', 'n=0; while true > $n; do n=$((n + 1)); done; sleep 999'],
])('a step that takes all the %s fails alone, and the daemon stays ready', async ([, hog], context) => {
  const host = await startHostOnDisk(context, { megabytes: 96 });
  const gate = host.gate();
  const bystander = await host.submit(planOf(`${gate.command}; echo done > done`));
  await host.output(bystander.id, /waiting/);
  const schedule = await addSchedule(host, hog, { on_failure: 'close' });
  expect(await schedule.run()).toMatchObject({ reason: 'out_of_disk', resolved_at: expect.any(Number) });
  await gate.open();
  expect((await host.wait(bystander.id)).occurrence.state).toBe('succeeded');
  expect((await host.daemon()).ready).toBe(true);
});

test('with restartWhenFreed, a daemon comes back by itself from a full disk, and never from an I/O error', async (context) => {
  const host = await startHostOnDisk(context, { settings: { storage: { restartWhenFreed: true } } });
  const submit = (content) => host.json('run', '--cwd', host.workspace({ content }), '--', 'true');
  const { pid } = await host.daemon();
  host.disk.fill();
  expect(await submit('full')).toMatchObject({ exitCode: 6 });
  host.disk.free();
  const next = await host.replacementOf(pid);
  expect([next.ready, (await submit('freed')).exitCode]).toEqual([true, 0]);

  await whileFrozen([next.pid, next.supervisor_pid], () => host.disk.failDevice());
  expect((await submit('failed')).exitCode).not.toBe(0);
  expect((await host.json('run', '--cwd', host.workspace(), '--', 'true')).error.hint).toContain('Repair the storage');
  expect(await host.daemon()).toMatchObject({ pid: next.pid, ready: false });
});
