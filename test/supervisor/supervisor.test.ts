import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { identityOf } from '../../dist/executors/process-table.js';
import { readHostLog } from '../../dist/host/read-host-log.js';
import { HangWatch } from '../../dist/supervisor/hang-watch.js';
import { appendToHostLog } from '../../dist/supervisor/host-log.js';
import { projectRoot, scratchDirectory } from '../support/files.ts';
import { createHost, salPath, startHost } from '../support/host.ts';
import { packsOf } from '../support/store.ts';

const patiently = { timeout: 60_000 };
const planOf = (command) => ({ steps: [{ key: 'only', command }] });
const statusOf = (host) => JSON.parse(readFileSync(join(host.state, 'supervisor.json'), 'utf8'));
const logOf = (host) => readFileSync(join(host.state, 'host.log'), 'utf8');

test('the daemon starts once however many ask, and stop leaves no process', async () => {
  const host = createHost();
  expect(await host.json('daemon', 'status')).toMatchObject({ exitCode: 6, daemon: { reason: 'not running' } });

  const started = await Promise.all([1, 2, 3].map(() => host.ok('daemon', 'start')));
  const { daemon } = await host.ok('daemon', 'status');
  expect(started).toEqual([{ daemon }, { daemon }, { daemon }]);
  expect(statusOf(host)).toMatchObject({ state: 'running', daemon_pid: daemon.pid, restarts: 0 });

  expect((await host.sal('daemon', 'stop')).stdout).toBe('Stopped.\n');
  expect([identityOf(daemon.pid), identityOf(daemon.supervisor_pid)]).toEqual([null, null]);
  expect((await host.sal('daemon', 'stop')).stdout).toBe('No daemon was running.\n');
  expect((await host.sal('host', 'logs', '-n', 1)).stdout).toMatch(/^\S+ Stopped\.\n$/);
});

test('a start goes ahead when a dying daemon takes its connection and drops it', async () => {
  const host = createHost();
  mkdirSync(host.state, { recursive: true });
  const dying = createServer((socket) => {
    dying.close();
    socket.destroy();
  }).listen(join(host.state, 'sal.sock'));

  expect((await host.ok('daemon', 'start')).daemon.ready).toBe(true);
  expect(dying.listening).toBe(false);
});

test('a second supervisor or daemon is refused, and the first goes on', async () => {
  const host = await startHost();
  const first = await host.daemon();

  expect(await host.json('host', 'run')).toMatchObject({ exitCode: 3, error: { code: 'already_running' } });
  const second = await execa(process.execPath, [join(projectRoot, 'dist/daemon/main.js'), host.state], {
    reject: false,
  });

  expect(second).toMatchObject({ exitCode: 3, stderr: expect.stringContaining('Another daemon is using') });
  expect((await host.ok('daemon', 'status')).daemon).toEqual(first);
  expect(statusOf(host).supervisor.pid).toBe(first.supervisor_pid);
});

test('a stop lets a step finish, and interrupts one that outlasts the grace', async () => {
  const host = await startHost();
  const gate = host.gate();
  const patient = await host.submit(planOf(gate.command));
  await host.output(patient.id, /waiting/);
  const stopping = host.sal('daemon', 'stop');
  await expect.poll(async () => (await host.daemon()).reason, patiently).toBe('stopping');
  await gate.open();
  expect((await stopping).stderr).toContain('Waiting up to 1m for 1 running step.');

  await host.ok('config', 'set', 'stopGraceMs', 100);
  await host.ok('daemon', 'start');
  expect((await host.wait(patient.id)).occurrence.state).toBe('succeeded');
  const endless = await host.submit(planOf(host.gate().command));
  await host.output(endless.id, /waiting/);
  await host.ok('daemon', 'stop');
  await host.ok('daemon', 'start');
  expect((await host.wait(endless.id)).occurrence).toMatchObject({ state: 'blocked', reason: 'interrupted' });
});

test('a stop ends even though the work on a root is stuck', async () => {
  const host = await startHost({ env: { SAL_HANG_MS: '2500' } });
  const job = await host.define(planOf('true'));
  const [tar] = packsOf(host.state);
  const aside = host.path('tar');
  renameSync(tar, aside);
  // Opening it blocks, as a file on a lost network mount does.
  execFileSync('mkfifo', [tar]);
  const { occurrence } = await host.client.mutate('jobs.run', { job_id: job.id, key: 'once', revision: 1 });

  await host.restart(() => renameSync(aside, tar));

  expect(logOf(host)).toContain('The stop is overdue');
  expect((await host.wait(occurrence.id)).occurrence.state).toBe('succeeded');
});

test("a step can't stop its own daemon", async () => {
  const host = await startHost();
  const { occurrence } = await host.run(planOf([process.execPath, salPath, '--state', host.state, 'daemon', 'stop']));
  expect(await host.output(occurrence.id)).toContain("A step can't stop the daemon that runs it.");
});

test('sleep is not mistaken for a hang, and a frozen daemon is replaced with its step ended', async () => {
  const host = await startHost({ env: { SAL_HANG_MS: '2500' } });
  const { id } = await host.submit(planOf('echo "pid $$"; exec sleep 600'));
  const step = Number((await host.output(id, /pid (\d+)\n/))[1]);
  const { pid, supervisor_pid } = await host.daemon();

  process.kill(supervisor_pid, 'SIGSTOP');
  process.kill(pid, 'SIGSTOP');
  await delay(3000);
  // The supervisor wakes first, and has time for a tick.
  process.kill(supervisor_pid, 'SIGCONT');
  await delay(300);
  process.kill(pid, 'SIGCONT');
  expect((await host.daemon()).pid).toBe(pid);

  process.kill(pid, 'SIGSTOP');
  expect((await host.replacementOf(pid)).supervisor_pid).toBe(supervisor_pid);
  expect(logOf(host)).toContain('The daemon stopped answering, and was killed.');
  expect(identityOf(step)).toBeNull();
  expect((await host.wait(id)).occurrence.reason).toBe('interrupted');
});

test('a daemon that hangs while starting is replaced', async () => {
  const host = createHost({ env: { SAL_HANG_MS: '600' } });
  const settings = join(host.state, 'config.json');
  rmSync(settings);
  execFileSync('mkfifo', [settings]);

  const starting = host.json('daemon', 'start');
  await expect.poll(() => logOf(host), patiently).toContain('The daemon hung while starting, and was killed.');
  renameSync(host.file({}), settings);

  expect(await starting).not.toHaveProperty('error');
  expect((await host.daemon()).ready).toBe(true);
});

test('a starting daemon is left alone while it computes, but not for ever', () => {
  const watch = new HangWatch();
  const verdicts = Array.from({ length: 1801 }, (_, tick) => watch.tickStarting(String(tick)));
  expect(verdicts.indexOf('hung while starting')).toBe(1800);
});

test('a crash loop backs off, and stops for inspection', async () => {
  const host = createHost();
  const fault = host.file("if (process.argv[1].endsWith('daemon/main.js')) throw new Error('a fault');", '.cjs');
  host.env.NODE_OPTIONS = `--require ${fault}`;

  const { error, exitCode } = await host.json('daemon', 'start');

  expect([exitCode, error.message]).toEqual([6, expect.stringContaining('died 8 times in a row')]);
  const deaths = [...logOf(host).matchAll(/^(\S+) The daemon exited with 1\./gm)].map(([, time]) => Date.parse(time));
  expect(deaths[7] - deaths[6]).toBeGreaterThan(3000);
  expect(logOf(host).match(/^Error: a fault/gm)).toHaveLength(8);
  expect((await host.json('daemon', 'status')).daemon.reason).toContain('left stopped for inspection');
});

test('a daemon that could not be started is tried again', async () => {
  const host = createHost();
  const runtime = host.path('node');
  const fault = `if (process.argv[1].endsWith('supervisor/main.js')) process.execPath = ${JSON.stringify(runtime)};`;
  host.env.NODE_OPTIONS = `--require ${host.file(fault, '.cjs')}`;

  const starting = host.json('daemon', 'start');
  await expect.poll(() => logOf(host), patiently).toMatch(/The daemon could not be started: .*ENOENT/);
  symlinkSync(process.execPath, runtime);

  expect(await starting).toMatchObject({ daemon: { ready: true } });
});

test('a daemon that refuses to start is not started again', async () => {
  const host = createHost({ settings: { concurrency: 0 } });
  expect(await host.json('daemon', 'start')).toMatchObject({ exitCode: 2 });
  expect(statusOf(host)).toMatchObject({ state: 'refused', restarts: 0, reason: expect.stringMatching(/concurrency/) });
});

test('a frozen daemon whose supervisor was killed does not keep the next one out', async () => {
  const host = await startHost();
  const { pid, supervisor_pid } = await host.daemon();
  process.kill(pid, 'SIGSTOP');
  process.kill(supervisor_pid, 'SIGKILL');
  await expect.poll(() => identityOf(supervisor_pid), patiently).toBeNull();

  const supervisor = host.sal('host', 'run');

  expect((await host.replacementOf(pid)).supervisor_pid).toBe(supervisor.pid);
  supervisor.kill('SIGTERM');
  expect((await supervisor).exitCode).toBe(0);
});

test('the host log is bounded, and is followed across its rotation', async () => {
  const path = join(scratchDirectory(), 'host.log');
  writeFileSync(path, `${'é'.repeat(500_000)}\nlast\n`);
  const log = readHostLog(path, { lines: 1, follow: true });
  expect((await log.next()).value).toEqual(['last']);

  appendToHostLog(path, 'before');
  appendToHostLog(path, 'é'.repeat(30_000));
  expect((await log.next()).value).toEqual([expect.stringMatching(/ before$/), expect.stringMatching(/é$/)]);

  for (let count = 0; count < 100; count++) {
    appendToHostLog(path, 'é'.repeat(30_000));
  }
  expect(Math.max(statSync(path).size, statSync(`${path}.1`).size)).toBeLessThanOrEqual(1024 * 1024);
  expect(existsSync(`${path}.2`)).toBe(false);
});
