import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { identityOf } from '../../dist/executors/process-table.js';
import { startHostOnDisk } from '../rigs/disk.ts';
import { whileFrozen } from '../rigs/frozen.mjs';
import { startHost } from '../support/host.ts';
import { mailbox } from '../support/mailbox.ts';
import { addSchedule, every } from '../support/schedules.ts';

const trivial = { steps: [{ command: 'true' }] };
const patiently = { timeout: 30_000 };

/** A host on a small disk, with a finished run, an idle job, a run in its first step and one queued behind it. */
async function busyHost(context) {
  const box = mailbox();
  const settings = { concurrency: 1, notify: { command: box.command, results: false } };
  const host = await startHostOnDisk(context, { settings, inodes: 512 });
  const [witness, repaired] = [host.witness(), host.path('repaired')];
  const finished = (await host.run({ steps: [{ command: 'echo kept' }] })).occurrence;
  const idle = await host.define(trivial);
  const first = `test -e ${repaired} || { echo pid $$; exec sleep 999; }`;
  const running = await host.submit({ steps: [{ command: first }, { command: witness.command }] });
  const [, pid] = await host.output(running.id, /pid (\d+)/);
  const queued = await host.submit({ steps: [{ command: witness.command }] });
  return { host, box, witness, repaired, finished, idle, running, queued, pid: Number(pid) };
}

async function expectUnready({ host, box, witness, finished, idle, pid }, cause) {
  const refused = await host.json('jobs', 'run', idle.id, '--key', 'k', '--revision', 1);
  expect(refused).toMatchObject({ exitCode: 6, error: { code: 'not_ready', message: expect.stringMatching(cause) } });
  expect(refused.error.hint).toContain('restart');
  const status = await host.json('daemon', 'status');
  expect(status).toMatchObject({ exitCode: 6, daemon: { ready: false, reason: expect.stringMatching(cause) } });
  expect((await box.receives('not_ready')).detail).toMatch(cause);
  await expect.poll(() => identityOf(pid), patiently).toBeNull();
  expect((await host.ok('status')).unresolved).toHaveLength(2);
  expect(await host.output(finished.id)).toBe('kept\n');
  expect(witness.count()).toBe(0);
  return status.daemon;
}

async function expectRecovery({ host, witness, repaired, finished, idle, running, queued }) {
  writeFileSync(repaired, '');
  expect((await host.wait(running.id)).occurrence).toMatchObject({ state: 'blocked', reason: 'interrupted' });
  expect((await host.wait(queued.id)).occurrence.state).toBe('succeeded');
  expect((await host.ok('continue', running.id)).occurrence.state).toBe('succeeded');
  expect(witness.lines()).toEqual([queued.id, running.id]);
  expect((await host.wait(finished.id)).occurrence.state).toBe('succeeded');
  expect((await host.client.query('jobs.inspect', { job_id: idle.id })).job.state).toBe('idle');
}

const submitAnother = (host) => host.json('run', '--cwd', host.workspace({ other: 'x' }), '--detach', '--', 'true');

test.for(['fill', 'exhaustInodes'])(
  'a full disk (%s) leads through refusal and repair to success',
  async (fault, context) => {
    const scene = await busyHost(context);
    const { host } = scene;
    host.disk[fault]();
    expect(await submitAnother(host)).toMatchObject({ exitCode: 6, error: { code: 'not_ready' } });
    const { pid } = await expectUnready(scene, /ENOSPC/);
    host.disk.free();
    expect(await host.daemon()).toMatchObject({ pid, ready: false });
    await host.restart();
    await expectRecovery(scene);
  },
);

test.for([
  ['failDevice', /I\/O error|EIO/],
  ['abort', /I\/O error|EIO|EROFS|readonly/],
])('a failing disk (%s) leads through refusal and repair to success', async ([fault, cause], context) => {
  const scene = await busyHost(context);
  const { host } = scene;
  const { pid } = await host.daemon();
  await whileFrozen([pid], () => host.disk[fault]());
  const first = await host.json('session', 'create', '--cwd', host.workspace());
  expect([6, 7]).toContain(first.exitCode);
  expect((await expectUnready(scene, cause)).pid).toBe(pid);
  const { findings } = await host.json('doctor');
  expect(findings).toContainEqual(expect.objectContaining({ check: 'space', severity: 'error' }));
  await host.restart(() => host.disk.repair());
  await expectRecovery(scene);
});

test("no room for a connector's copy ends readiness, and the run publishes by itself after the repair", async (context) => {
  const connectors = { pub: { command: 'echo published', approval: true } };
  const host = await startHostOnDisk(context, { settings: { connectors }, inodes: 512 });
  const { occurrence } = await host.run({ ...trivial, connector: 'pub' });
  const [approval] = (await host.ok('approvals', 'list')).items;
  host.disk.exhaustInodes();
  await host.ok('approvals', 'approve', approval.id);
  expect((await host.json('wait', occurrence.id)).error).toMatchObject({ code: 'not_ready' });

  await host.restart(() => host.disk.free());
  expect((await host.wait(occurrence.id)).effect).toMatchObject({ state: 'happened', detail: 'published' });
});

test('after a failed fsync, acceptance is unknown and nothing more is written', async (context) => {
  const host = await startHostOnDisk(context);
  const failed = (await host.run({ steps: [{ command: 'false' }] })).occurrence;
  const witness = host.witness();
  const job = await host.define({ steps: [{ command: witness.command }] });
  const trigger = ['jobs', 'run', job.id, '--key', 'k', '--revision', 1, '--request-id', 'once'];
  host.disk.failDevice();
  expect(await host.json(...trigger)).toMatchObject({ exitCode: 7, error: { code: 'acceptance_unknown' } });
  expect((await host.json('cancel', '--discard', failed.id)).exitCode).toBe(6);
  expect((await host.json('prune', '--keep', 0)).exitCode).toBe(6);
  expect(witness.count()).toBe(0);

  await host.restart(() => host.disk.repair());
  await host.wait((await host.ok(...trigger)).occurrence.id);
  expect(witness.count()).toBe(1);
  expect((await host.wait(failed.id)).occurrence.state).toBe('failed');
});

test.for(['unready', 'down', 'restarted'])(
  'a disk full of unresolved roots is freed with the daemon %s',
  async (mode, context) => {
    const host = await startHostOnDisk(context);
    const repaired = host.path('repaired');
    const small = (await host.run({ steps: [{ command: `test -e ${repaired}` }] })).occurrence;
    const plan = { steps: [{ command: 'head -c 24M /dev/zero > large; exit 1' }], workspace: { exclude: ['large'] } };
    const large = (await host.run(plan)).occurrence;
    host.disk.fill();
    expect((await submitAnother(host)).exitCode).toBe(6);
    if (mode !== 'unready') {
      await host.ok('daemon', 'stop', '--now');
    }
    if (mode === 'restarted') {
      host.disk.fill();
      expect(await host.json('daemon', 'start')).toMatchObject({ exitCode: 6, daemon: { pid: expect.any(Number) } });
      expect((await host.ok('status')).unresolved).toHaveLength(2);
    }

    expect((await host.ok('du')).usage.roots[0].occurrence.id).toBe(large.id);
    expect((await host.ok('prune')).prune.roots.count).toBe(0);
    expect((await host.ok('cancel', '--discard', large.id)).occurrence.state).toBe('cancelled');
    expect((await host.ok('du')).usage.free_bytes).toBeGreaterThan(20 * 1024 * 1024);
    await host.restart();
    writeFileSync(repaired, '');
    expect((await host.ok('continue', small.id)).occurrence.state).toBe('succeeded');
    expect((await host.wait(large.id)).occurrence).toMatchObject({ state: 'cancelled', reason: 'discarded' });
    expect(existsSync(host.disk.reach(join(host.state, 'reserve/space')))).toBe(true);
  },
);

test('with the reserve gone too, a daemon still starts, and `prune` and `cancel --discard` make room', async (context) => {
  const host = await startHostOnDisk(context);
  const write = 'head -c 2000000 /dev/urandom';
  const finished = (await host.run({ steps: [{ command: `${write} | tee made` }] })).occurrence;
  const failed = (await host.run({ steps: [{ command: `${write} > made; false` }] })).occurrence;
  const fillWhileDown = async () => {
    await host.ok('daemon', 'stop');
    rmSync(host.disk.reach(join(host.state, 'reserve')), { recursive: true, force: true });
    host.disk.fill();
  };
  await fillWhileDown();
  expect((await host.ok('du')).usage.roots).toMatchObject([{ occurrence: { id: failed.id } }]);
  expect((await host.json('doctor')).findings).toContainEqual(
    expect.objectContaining({ check: 'ledger', severity: 'ok' }),
  );
  expect((await host.json('daemon', 'start')).daemon).toMatchObject({ ready: false, pid: expect.any(Number) });
  expect((await host.ok('status', finished.id)).occurrence.state).toBe('succeeded');
  await host.ok('cancel', '--discard', failed.id);

  await fillWhileDown();
  expect((await host.ok('prune', '--keep', 0)).prune).toMatchObject({ occurrences: { count: 1 } });
  host.disk.free();
  await host.ok('daemon', 'start');
  expect((await host.wait(failed.id)).occurrence.state).toBe('cancelled');
});

test.for(['fill', 'exhaustInodes'])(
  'settings and status stay intact when saving them fails (%s)',
  async (fault, context) => {
    const host = await startHostOnDisk(context, { inodes: 256 });
    await host.ok('config', 'set', 'concurrency', 3);
    const read = (name) => readFileSync(host.disk.reach(join(host.state, name)), 'utf8');
    const [settings, status] = [read('config.json'), read('supervisor.json')];
    host.disk[fault]();
    expect(await host.json('config', 'set', 'concurrency', 7)).toMatchObject({
      exitCode: 6,
      error: { code: 'no_space' },
    });
    expect(read('config.json')).toBe(settings);

    const replacement = await host.killDaemon();
    expect(replacement).toMatchObject({ ready: false, reason: expect.stringMatching(/ENOSPC|SQLITE/) });
    expect(JSON.parse(read('supervisor.json')).supervisor).toEqual(JSON.parse(status).supervisor);
    expect(readdirSync(host.disk.reach(host.state)).filter((name) => /^config\.json\.\d+$/.test(name))).toEqual([]);
  },
);

test('an artifact that could not be synced gets no name, and ends readiness', async (context) => {
  const host = await startHostOnDisk(context);
  host.disk.failDevice();
  const { exitCode, error } = await submitAnother(host);
  expect([exitCode, error.code, error.message]).toEqual([6, 'not_ready', expect.stringContaining('EIO')]);
  expect(readdirSync(host.disk.reach(join(host.state, 'artifacts')))).toEqual([]);
  expect((await host.ok('status')).unresolved).toEqual([]);
});

test('a ledger that another program keeps locked ends readiness, and a schedule keeps its timing', async () => {
  const host = await startHost();
  const schedule = await addSchedule(host, 'true', { schedule: every(1000) });
  const browser = new Database(join(host.state, 'ledger.db'));
  browser.exec('BEGIN IMMEDIATE');
  const hostLog = () => readFileSync(join(host.state, 'host.log'), 'utf8');
  await expect.poll(hostLog, patiently).toContain('database is locked');
  browser.close();

  expect(await host.daemon()).toMatchObject({ ready: false, reason: expect.stringContaining('database is locked') });
  await host.restart();
  expect(await schedule.definition()).toMatchObject({ status: 'active', schedule: schedule.added.schedule });
});
