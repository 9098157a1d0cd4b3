import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, copyFileSync, existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { statePaths } from '../../dist/base/state-paths.js';
import { identityOf } from '../../dist/executors/process-table.js';
import { startInBackground } from '../../dist/host/daemon-control.js';
import { startHostOnDisk } from '../rigs/disk.ts';
import { salPath, startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';

/* The daemon's files are taken away while it runs, or are not this user's. */

const patiently = { timeout: 60_000 };
const planOf = (command) => ({ steps: [{ command }] });

test('once a copy has replaced the ledger nothing is accepted, and no key runs twice', async () => {
  const host = await startHost();
  const { ledger } = statePaths(host.state);
  const [witness, source] = [host.witness(), host.workspace()];
  const run = (key) => host.json('run', '--cwd', source, '--key', key, '--', 'sh', '-c', witness.command);
  expect((await run('before')).exitCode).toBe(0);

  copyFileSync(ledger, `${ledger}.copy`);
  renameSync(`${ledger}.copy`, ledger);
  const refusal = { code: 'not_ready', message: expect.stringContaining(`${ledger} was removed, moved or replaced`) };
  expect(await run('after')).toMatchObject({ exitCode: 6, error: refusal });
  expect((await host.daemon()).ready).toBe(false);

  await host.restart();
  await run('before');
  expect(witness.count()).toBe(1);
  expect([(await run('after')).exitCode, witness.count()]).toEqual([0, 2]);
});

test.for(['daemonLock', 'supervisorLock'])('an idle daemon notices that its %s has gone', async (name) => {
  const host = await startHost();
  const lock = statePaths(host.state)[name];
  rmSync(lock);
  await expect.poll(async () => (await host.daemon()).reason, patiently).toContain(lock);
  await host.restart();
  expect((await host.daemon()).ready).toBe(true);
});

test('without its state directory a daemon accepts nothing and ends with its step, and leaves a new one alone', async () => {
  const host = await startHost();
  const { pid, supervisor_pid } = await host.daemon();
  const { id } = await host.submit(planOf('echo "pid $$"; exec sleep 600'));
  const step = Number((await host.output(id, /pid (\d+)\n/))[1]);
  const witness = host.witness();

  // A supervisor that hears of the loss before its own lock has gone records it, so one removal may not be enough.
  await vi.waitFor(() => rmSync(host.state, { recursive: true }));
  await expect(host.client.mutate('sessions.create', { cwd: host.workspace() })).rejects.toThrow();
  await expect.poll(() => [pid, supervisor_pid, step].map(identityOf), patiently).toEqual([null, null, null]);
  expect(existsSync(host.state)).toBe(false);

  await host.ok('daemon', 'start');
  const second = await host.daemon();
  renameSync(host.state, host.path('moved'));
  host.client.close();
  await startInBackground(statePaths(host.state), host.env);
  await expect.poll(() => identityOf(second.supervisor_pid), patiently).toBeNull();
  expect(await host.ok('run', '--cwd', host.workspace(), '--', 'sh', '-c', witness.command)).toMatchObject({
    occurrence: { state: 'succeeded' },
  });
});

test('a filesystem that shuts down ends the daemon and its supervisor, which name the error', async (context) => {
  const host = await startHostOnDisk(context, { filesystem: 'xfs', megabytes: 300 });
  await host.ok('daemon', 'stop');
  const supervisor = host.sal('host', 'run');
  await expect.poll(async () => (await host.json('daemon', 'status')).daemon.ready, patiently).toBe(true);

  host.disk.cutPower();
  const { exitCode, stderr } = await supervisor;
  expect(exitCode).toBe(6);
  expect(stderr).toContain(`${host.state} went out of reach (EIO), so the daemon ends.`);
  expect(stderr).toContain('went out of reach (EIO), so no daemon is started in its place.');
});

test('a socket that is removed or replaced comes back, and commands wait for it', async () => {
  const host = await startHost();
  const { daemon } = await host.ok('daemon', 'status');
  const { socket } = statePaths(host.state);

  rmSync(socket);
  expect((await host.ok('run', '--cwd', host.workspace(), '--', 'true')).occurrence.state).toBe('succeeded');
  rmSync(socket);
  writeFileSync(socket, '');
  expect(await host.ok('daemon', 'status')).toEqual({ daemon });
  expect((await host.sal('host', 'logs')).stdout).toContain('the daemon listens there again');
});

test('a copy of a state directory has no daemon, and a stop there spares the original', async () => {
  const host = await startHost();
  const copy = host.path('copy');
  execFileSync('cp', ['-R', host.state, copy]);
  expect((await host.sal('--state', copy, 'daemon', 'stop')).stdout).toBe('No daemon was running.\n');
  expect((await host.daemon()).ready).toBe(true);
});

test("another user's daemon is named as such, and is never said to be down", async (context) => {
  needs(context, 'linux', 'root', 'setpriv');
  const host = await startHost();
  // Root without its powers is a stranger to that account's files, and can still read the build wherever that lies.
  const asStranger = (...args) =>
    execa('setpriv', ['--bounding-set=-all', process.execPath, salPath, ...args], { env: host.env, reject: false });
  const { socket } = statePaths(host.state);
  chownSync(host.state, 65534, 65534);
  chownSync(socket, 65534, 65534);
  onTestFinished(() => chownSync(host.state, 0, 0));
  const denied = { exitCode: 6, text: expect.stringMatching(/Permission denied: \S+ belongs to nobody \(uid 65534\)/) };
  const expectDenied = async (command) => {
    const { exitCode, stdout, stderr } = await asStranger(...command.split(' '));
    expect({ command, exitCode, text: stdout + stderr }).toEqual({ command, ...denied });
  };

  const throughSocket = ['daemon status', 'daemon stop', 'daemon start', 'logs occ_x -f', 'prune'];
  const throughFiles = ['doctor', 'du', 'host logs', 'config list', 'secrets list', 'backup list', 'db migrate'];
  for (const command of [...throughSocket, ...throughFiles, `artifacts export ${'0'.repeat(64)}`]) {
    await expectDenied(command);
  }
  chmodSync(host.state, 0o755);
  await expectDenied('daemon status');
  expect((await host.daemon()).ready).toBe(true);
});
