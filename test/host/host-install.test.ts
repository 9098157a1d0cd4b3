import { appendFileSync, chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createLaunchdHost } from '../rigs/launchd.ts';
import { macTools } from '../rigs/mac.ts';
import { commandIn, copyBuild } from '../support/builds.ts';
import { writeTree } from '../support/files.ts';
import { createHost } from '../support/host.ts';

const patiently = { timeout: 60_000 };

function tamper(path) {
  chmodSync(path, 0o755);
  appendFileSync(path, '\n');
}

test('a service is installed, stopped, started and uninstalled through launchctl', async (context) => {
  const host = createLaunchdHost(context, { prefixName: `it's <50%s> & $\{X}` });
  const target = `${host.domain}/local.sal`;
  const background = (await host.ok('daemon', 'start')).daemon;
  const planned = await host.install(undefined, '--dry-run');
  expect([existsSync(host.prefix), host.calls()]).toEqual([false, []]);

  const { manifest, warnings } = await host.install();
  expect(manifest).toEqual(planned.manifest);
  expect(warnings).toEqual([expect.stringContaining('only while you are logged in')]);
  expect(statSync(join(manifest.build.path, 'dist/daemon/main.js')).mode & 0o222).toBe(0);
  const status = await host.launcher('host', 'status');
  expect(status).toMatchObject({ exitCode: 0, service: { enabled: true, active: true }, daemon: { ready: true } });
  expect(status.daemon.pid).not.toBe(background.pid);

  expect(await host.install()).toMatchObject({ manifest, staged: false });
  expect((await host.daemon()).pid).toBe(status.daemon.pid);

  writeTree(host.state, { 'config.json': '{\n  "concurrency": 2,\n}' });
  expect((await host.json('host', 'restart')).error.message).toMatch(/left as it is.*config\.json.* at line 3\.$/);
  writeTree(host.state, { 'config.json': '{"notify": {"command": null}}' });
  expect((await host.json('host', 'restart')).error.message).toContain('notify.command: must be text or a list');
  expect((await host.daemon()).pid).toBe(status.daemon.pid);
  await host.ok('config', 'reset', '--all');

  await host.ok('host', 'stop');
  expect(await host.json('host', 'status')).toMatchObject({ exitCode: 6, service: { active: false } });
  const refused = await host.json('run', '--cwd', host.workspace(), '--', 'true');
  expect(refused).toMatchObject({ exitCode: 6, error: { hint: 'Start it with `sal host start`.' } });
  expect(await host.json('host', 'run')).toMatchObject({ exitCode: 3 });
  await host.ok('daemon', 'start');
  await host.ok('daemon', 'stop');
  await host.ok('host', 'start');
  await host.ok('run', '--cwd', host.workspace(), '--', 'true');

  expect(await host.launcher('host', 'uninstall')).toMatchObject({ exitCode: 0 });
  expect([host.prefix, host.plist, join(host.state, 'ledger.db')].map(existsSync)).toEqual([false, false, true]);
  expect(await host.json('host', 'status')).toMatchObject({ exitCode: 5 });
  expect(host.calls()).toEqual([
    ['enable', target],
    ['bootstrap', host.domain, host.plist],
    ['enable', target],
    ['bootout', target],
    ['bootstrap', host.domain, host.plist],
    ['kickstart', target],
    ['bootout', target],
  ]);
});

test('an install that is killed is finished by the next, and a changed release is refused', async (context) => {
  const host = createLaunchdHost(context);
  for (const point of ['release-copied', 'release-published', 'release-linked', 'unit-placed']) {
    host.crashAt(point);
    expect(await host.runCopy(commandIn(host.build), host.installArgs)).toMatchObject({ signal: 'SIGKILL' });
  }
  const { manifest } = await host.install(undefined, '--no-start');
  expect(readdirSync(join(host.prefix, 'releases'))).toHaveLength(1);
  expect(host.calls().map(([verb]) => verb)).toEqual(['enable']);

  tamper(manifest.runtime.path);
  tamper(join(manifest.build.path, 'dist/daemon/listen.js'));
  rmSync(join(manifest.build.path, 'units/launchd-daemon.plist'));
  writeTree(manifest.build.path, { 'dist/added.js': '' });
  const { exitCode, error } = await host.launcher('host', 'run', '--manifest', join(host.prefix, 'manifest.json'));
  expect(exitCode).toBe(78);
  expect(error.details.differences).toEqual([
    expect.stringContaining('the runtime digest'),
    expect.stringContaining('the build digest'),
    'dist/daemon/listen.js has changed',
    'units/launchd-daemon.plist is missing',
    'dist/added.js was added',
  ]);
  expect((await host.launcher('host', 'install')).exitCode).toBe(78);
  const { findings } = await host.json('doctor');
  expect(findings).toContainEqual(expect.objectContaining({ check: 'pins', severity: 'error' }));

  expect((await host.json('host', 'start')).error.message).toContain('listen.js has changed');
  await expect.poll(host.exits, patiently).toEqual([0]);
  expect(readFileSync(join(host.state, 'host.log'), 'utf8')).toContain('listen.js has changed');

  await host.install();
  expect((await host.daemon()).ready).toBe(true);
  const conflicts = [
    ['--prefix', host.path('other')],
    ['--prefix', host.prefix, '--state', host.path('other')],
    ['--prefix', host.path('other'), '--state', host.path('other')],
  ];
  for (const flags of conflicts) {
    expect(await host.json('host', 'install', '--platform', 'launchd', ...flags)).toMatchObject({ exitCode: 3 });
  }
});

test('a build that does not start leaves nothing behind', async (context) => {
  const host = createLaunchdHost(context);
  const broken = copyBuild(host.path('build'), {
    'dist/daemon/main.js': (text) => `throw Error('a fault');\n${text}`,
  });

  const { error } = await host.runCopy(commandIn(broken), host.installArgs);

  expect(error.message).toMatch(/does not start.*a fault/s);
  expect([existsSync(host.prefix), existsSync(host.plist), host.calls()]).toEqual([false, false, []]);
});

test("a prefix that holds somebody else's files, or lies under one, is refused", async (context) => {
  const host = createLaunchdHost(context);
  writeTree(host.prefix, { 'releases/mine': 'kept' });
  expect(await host.json(...host.installArgs)).toMatchObject({ exitCode: 3 });
  expect(readdirSync(host.prefix, { recursive: true })).toEqual(['releases', 'releases/mine']);
  const { error } = await host.json(...host.installArgs, '--prefix', join(host.prefix, 'releases/mine/below'));
  expect(error.message).toContain('mine is not a directory');
});

test('a reviewed plan runs as it was saved, and each difference from it is named', async () => {
  const host = createHost();
  const { stdout } = await host.sal('host', 'plan');
  const manifest = JSON.parse(stdout);
  const { runtime, schema } = manifest;
  expect(manifest).toMatchObject({ state: host.state, runtime: { version: process.version, path: process.execPath } });

  const supervisor = host.sal('host', 'run', '--manifest', host.file(`\ufeff${stdout.replaceAll('\n', '\r\n')}`));
  expect(await host.daemon()).toMatchObject({ schema, supervisor_pid: supervisor.pid });

  const older = { ...manifest, schema: 0, runtime: { ...runtime, version: 'v18.0.0', timezone_database: '2020a' } };
  const refused = await host.json('host', 'run', '--manifest', host.file({ manifest: older }));
  expect([refused.exitCode, refused.error.details.differences]).toEqual([
    78,
    [
      `the runtime version is ${process.version}, not v18.0.0`,
      `the timezone database is ${process.versions.tz}, not 2020a`,
      `the schema version is ${schema}, not 0`,
    ],
  ]);
  expect(JSON.parse(readFileSync(join(host.state, 'supervisor.json'), 'utf8')).state).toBe('running');
});

test('the selftest passes under the stand-ins for a Mac, and leaves nothing', async (context) => {
  const host = createLaunchdHost(context, { env: { ...macTools(context).env, SAL_STOP_SECONDS: '3' } });
  host.env.TMPDIR = writeTree(host.path('tmp'), {});

  const { selftest } = await host.runCopy(commandIn(host.build), ['host', 'selftest', '--platform', 'launchd']);

  expect(selftest.checks.map(({ detail }) => detail)).toEqual(Array(13).fill(null));
  expect(selftest).toMatchObject({ ok: true, host: expect.stringContaining('macOS 15.0'), log: null });
  expect([...readdirSync(host.env.TMPDIR), ...readdirSync(join(host.plist, '..'))]).toEqual([]);
});

test("installing and uninstalling leave a person's own files in the prefix and the state directory", async (context) => {
  const host = createLaunchdHost(context);
  writeTree(host.state, { installation: 'notes' });
  const refused = await host.json('host', 'install', '--platform', 'launchd', '--prefix', host.prefix, '--no-start');
  expect(refused.error.message).toContain('installation exists, and is not part of an installation');
  rmSync(join(host.state, 'installation'));

  await host.install(undefined, '--no-start');
  const mine = ['releases/2030/notes', 'previous/notes', 'bin/other'];
  writeTree(host.prefix, Object.fromEntries(mine.map((path) => [path, 'mine'])));
  await host.install(undefined, '--no-start');
  await host.ok('host', 'uninstall');

  const left = readdirSync(host.prefix, { recursive: true }).sort();
  expect(left).toEqual([...mine, 'bin', 'previous', 'releases', 'releases/2030'].sort());
});
