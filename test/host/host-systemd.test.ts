import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { removeTree } from '../../dist/storage/durable.js';
import { bootSystemd } from '../rigs/systemd.ts';
import { nextMigration } from '../support/builds.ts';
import { linesOf, writeTree } from '../support/files.ts';
import { createHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';

const patiently = { timeout: 90_000, interval: 200 };
const awkward = `a b %s $\{X} & 'c' "d"`;
const bootstrap = ['sh', '/stick/sal-host/host/bootstrap.sh'];

let stick;
afterAll(() => stick && removeTree(stick));

/** A guest with an unpacked bundle on its stick, which has lost its modes as it would on FAT. */
async function bootWithBundle(context) {
  needs(context, 'linux', 'root', 'a self-contained Node');
  if (!stick) {
    const host = createHost();
    const { bundle } = await host.ok('host', 'bundle', '--out', host.path('bundle', '.tar'));
    stick = writeTree(mkdtempSync(join(tmpdir(), 'sal-test-')), { 'sal-host/migrations/._001_ledger.sql': 'by macOS' });
    execFileSync('tar', ['-xf', bundle.path, '-C', stick]);
    chmodSync(stick, 0o755);
    chmodSync(join(stick, 'sal-host/runtime/node'), 0o644);
  }
  return bootSystemd(context, stick);
}

function commandOf(visitor, prefix) {
  return async (...args) => {
    const { stdout, stderr, exitCode } = await visitor.run(`${prefix}/bin/sal`, '--json', ...args);
    expect(stdout, stderr).not.toBe('');
    return { ...JSON.parse(stdout), exitCode };
  };
}

test('a user installs offline, and the service survives kills, a freeze and a rollback', async (context) => {
  const { tester, reach } = await bootWithBundle(context);
  const [prefix, state] = ['prefix', 'state'].map((name) => `/home/tester/${awkward} ${name}`);
  const sal = commandOf(tester, prefix);
  const systemctl = (...args) => tester.ok('systemctl', '--user', ...args);
  const [ticks, steps] = ['/tmp/ticks', '/tmp/steps'].map((path) => () => linesOf(reach(path)));
  expect((await tester.run('node', '--version')).failed).toBe(true);
  expect((await tester.run(...bootstrap, '--prefix', '/opt/sal')).stderr).toContain("Can't write to /opt");

  const installed = await tester.run(...bootstrap, '--prefix', prefix, '--state', state);

  expect(installed).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('enable-linger') });
  await tester.ok('systemd-analyze', '--user', '--recursive-errors=no', '--man=no', 'verify', 'sal.service');
  expect(await systemctl('is-enabled', 'sal')).toBe('enabled');
  expect(await systemctl('status', 'sal')).toContain('Status: "ready"');
  const underCron = await tester.ok('env', '-u', 'XDG_RUNTIME_DIR', `${prefix}/bin/sal`, 'host', 'status');
  expect(underCron).toMatch(/Daemon +ready\nService +unknown/);

  // The tool is on the PATH of the shell that defines the schedule, and not on the service manager's.
  const tool = '#!/bin/sh\necho "$SAL_OCCURRENCE_ID" >> /tmp/ticks\n';
  writeTree(reach('/opt/tools'), { tick: tool });
  chmodSync(reach('/opt/tools/tick'), 0o755);
  const schedule = ['--name', 'tick', '--every', '1s', '--source', 'frozen', '--cwd', '/opt/tools', '--', 'tick'];
  await tester.ok('env', 'PATH=/opt/tools:/usr/bin', `${prefix}/bin/sal`, 'schedules', 'add', ...schedule);
  await expect.poll(() => ticks().length, patiently).toBeGreaterThan(1);

  /** A fault may have interrupted one of the schedule's own runs, which then waits for an operator. */
  async function expectMoreTicks() {
    const { unresolved } = await sal('status');
    for (const { id } of unresolved.filter(({ name, state }) => name === 'tick' && state === 'blocked')) {
      await sal('cancel', id);
    }
    await expect.poll(() => ticks().length, patiently).toBeGreaterThan(ticks().length);
  }

  // Only the supervisor that replaces the killed one gets this.
  await systemctl('set-environment', 'SAL_HANG_MS=6000');
  const faults = [
    ['KILL', 'pid'],
    ['KILL', 'supervisor_pid'],
    ['STOP', 'pid'],
  ];
  for (const [index, [signal, victim]] of faults.entries()) {
    const step = 'setsid env -i sleep 601 & echo started >> /tmp/steps; exec sleep 602';
    const { occurrence } = await sal('run', '--detach', '--cwd', '/opt/tools', '--', 'sh', '-c', step);
    await expect.poll(steps, patiently).toHaveLength(index + 1);
    const { daemon } = await sal('daemon', 'status');

    await tester.ok('sh', '-c', `kill -${signal} ${daemon[victim]}`);

    await expect.poll(() => existsSync(reach(`/proc/${daemon.pid}`)), patiently).toBe(false);
    await expect.poll(async () => (await sal('daemon', 'status')).exitCode, patiently).toBe(0);
    expect((await sal('wait', occurrence.id)).occurrence).toMatchObject({ state: 'blocked', reason: 'interrupted' });
    const processes = await systemctl('status', 'sal', '--lines=0', '--full');
    expect([processes.match(/host run/g).length, processes.match(/daemon\/main\.js|sleep 60/g)]).toEqual([
      1,
      ['daemon/main.js'],
    ]);
    await expectMoreTicks();
  }
  await systemctl('unset-environment', 'SAL_HANG_MS');

  const { schema } = (await sal('daemon', 'status')).daemon;
  await tester.ok('cp', '-R', `${prefix}/current/`, '/tmp/later');
  rmSync(reach('/tmp/later/manifest.json'));
  writeTree(reach('/tmp/later'), { [nextMigration]: 'CREATE TABLE later (id INTEGER) STRICT;' });
  await tester.ok('/tmp/later/runtime/node', '/tmp/later/dist/cli/sal.cjs', 'host', 'install', '--prefix', prefix);
  expect((await sal('host', 'restart')).daemon).toMatchObject({ ready: true, schema: schema + 1 });
  await expectMoreTicks();
  expect((await sal('host', 'rollback')).daemon).toMatchObject({ ready: true, schema });
  expect((await sal('schedules', 'resume', '--all')).exitCode).toBe(0);
  await expectMoreTicks();

  expect(steps()).toHaveLength(faults.length);
  expect(ticks()).toEqual([...new Set(ticks())]);

  await sal('host', 'stop');
  expect((await sal('backup', 'create', '--out', '/stick/new')).error.message).toContain('EROFS');
  expect((await sal('host', 'bundle', '--out', '/stick/new')).exitCode).toBe(2);
  const supervise = () => sal('host', 'run', '--manifest', `${prefix}/manifest.json`);
  chmodSync(reach(state), 0o500);
  expect((await supervise()).error).toMatchObject({ code: 'not_ready', message: expect.stringContaining('EACCES') });
  chmodSync(reach(state), 0o700);

  // As when its disk is not mounted.
  renameSync(reach(state), reach(`${state}.away`));
  expect((await sal('host', 'start')).error.message).toContain('is missing');
  expect((await tester.run('systemctl', '--user', 'start', 'sal')).failed).toBe(true);
  expect((await sal('run', '--cwd', '/opt/tools', '--', 'true')).exitCode).toBe(6);
  expect(existsSync(reach(state))).toBe(false);
  renameSync(reach(`${state}.away`), reach(state));

  writeFileSync(reach(`${prefix}/current/dist/added.js`), '');
  expect((await sal('host', 'start')).error.message).toContain('dist/added.js was added');
  expect((await systemctl('show', 'sal', '-p', 'ActiveState,ExecMainStatus,StatusText')).split('\n').sort()).toEqual([
    'ActiveState=failed',
    'ExecMainStatus=78',
    expect.stringContaining('dist/added.js was added'),
  ]);

  expect((await sal('host', 'uninstall')).exitCode).toBe(0);
  expect(await systemctl('list-units', '--all', '--no-legend', 'sal*')).toBe('');
  expect([prefix, `${state}/ledger.db`].map((path) => existsSync(reach(path)))).toEqual([false, true]);
});

test('the system unit starts, feeds its watchdog, and shows a full disk without spinning', async (context) => {
  const { root, tester, reach } = await bootWithBundle(context);
  const disk = `/var/lib/${awkward} \\e`;
  const sal = commandOf(tester, '/opt/sal');
  const show = (property) => root.ok('systemctl', 'show', 'sal', '--value', '-p', property);
  await root.ok('sh', '-c', 'mkdir "$1" && mount -t tmpfs -o size=96m,mode=755 small "$1"', 'sh', disk);
  writeTree(reach('/etc/systemd/system/sal.service.d'), { 'quick.conf': '[Service]\nWatchdogSec=9\n' });

  const flags = ['--system', '--user', 'tester', '--state', `${disk}/state`];
  await root.ok('sh', '-c', 'umask 077; exec "$@"', 'sh', ...bootstrap, ...flags);

  await root.ok('systemd-analyze', '--recursive-errors=no', '--man=no', 'verify', 'sal.service');
  expect(await root.ok('/opt/sal/current/runtime/node', '/opt/sal/current/dist/cli/sal.cjs', 'host', 'unit')).toContain(
    'User=tester',
  );
  const firstFeed = await show('WatchdogTimestampMonotonic');
  const step = 'test "$(id -un)" = tester && touch ~/home /tmp/shared && unshare --user --pid --net --fork true';
  const run = () => sal('run', '--cwd', '/etc/systemd', '--', 'sh', '-c', step);
  expect((await run()).occurrence.state).toBe('succeeded');
  expect(existsSync(reach('/tmp/shared'))).toBe(true);
  expect(await sal('host', 'stop')).toMatchObject({ exitCode: 4 });
  await expect.poll(() => show('WatchdogTimestampMonotonic'), patiently).not.toBe(firstFeed);

  await root.run('dd', 'if=/dev/zero', `of=${disk}/ballast`, 'bs=1M');
  expect((await run()).exitCode).toBe(6);
  await expect.poll(() => show('StatusText'), patiently).toMatch(/^not ready: .*(space|full)/);
  expect(await show('NRestarts')).toBe('0');

  await root.run('dd', 'if=/dev/zero', `of=${disk}/more-ballast`, 'bs=1M');
  await commandOf(root, '/opt/sal')('host', 'restart');
  expect(await show('StatusText')).toMatch(/^(not ready|refused): /);
  expect([await show('SubState'), await show('NRestarts')]).toEqual([expect.stringMatching(/^(running|failed)$/), '0']);

  await root.ok('rm', `${disk}/ballast`);
  expect((await commandOf(root, '/opt/sal')('host', 'restart')).daemon.ready).toBe(true);
  expect((await run()).occurrence.state).toBe('succeeded');
  expect(await tester.ok('/opt/sal/bin/sal', 'host', 'selftest')).toMatch(
    /^sal .*, Linux, .*\n(ok .*\n){5}ok uninstall$/,
  );
});
