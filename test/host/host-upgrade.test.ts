import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { createLaunchdHost } from '../rigs/launchd.ts';
import { copyBuild, nextMigration } from '../support/builds.ts';

const nameOf = ({ manifest }) => basename(manifest.build.path);
const planOf = (command) => ({ steps: [{ key: 'only', command }], env: { PATH: '/usr/bin:/bin' } });

test('an upgrade is staged until restart, and rollback restores the older schema without a replay', async (context) => {
  const host = createLaunchdHost(context);
  const [witness, gate, source] = [host.witness(), host.gate(), host.workspace()];
  const earlier = await host.install();
  const { schema } = earlier.manifest;
  const later = await host.install(
    copyBuild(host.path('build'), {
      'package.json': (text) => JSON.stringify({ ...JSON.parse(text), version: '99.0.0' }),
      // The earlier build could not even start on this schema, so only the backup can bring it back.
      [nextMigration]: 'ALTER TABLE workers RENAME COLUMN version TO release;',
      'dist/daemon/main.js': (text) => text.replace('workers (id, pid, version,', 'workers (id, pid, release,'),
      'units/launchd-agent.plist': (text) => text.replace('<integer>10<', '<integer>95<'),
    }),
  );
  expect(later.staged).toBe(true);

  const before = await host.daemon();
  process.kill(before.supervisor_pid, 'SIGKILL');
  expect((await host.replacementOf(before.pid)).schema).toBe(schema);
  host.crashAt('switch-begun');
  await host.launcher('host', 'restart');
  const afterCrash = await host.launcher('host', 'start');
  expect(afterCrash).toMatchObject({ daemon: { schema }, releases: { staged: nameOf(later), previous: null } });
  expect(readFileSync(host.plist, 'utf8')).not.toContain('<integer>95<');

  const running = await host.submit(planOf(gate.command));
  await host.output(running.id, /waiting/);
  const restarting = host.launcher('host', 'restart');
  await expect.poll(async () => (await host.daemon()).reason, { timeout: 60_000 }).toBe('stopping');
  await gate.open();
  const releases = { current: nameOf(later), previous: nameOf(earlier), staged: null };
  expect(await restarting).toMatchObject({ exitCode: 0, daemon: { schema: schema + 1, version: '99.0.0' }, releases });
  expect(readFileSync(host.plist, 'utf8')).toContain('<integer>95<');
  expect((await host.launcher('host', 'plan')).manifest).toEqual(later.manifest);
  await host.run(planOf(witness.command), source, { key: 'once' });

  const backups = join(host.state, 'backups');
  renameSync(backups, `${backups}.away`);
  expect(await host.launcher('host', 'rollback')).toMatchObject({ exitCode: 5 });
  expect((await host.daemon()).ready).toBe(true);
  renameSync(`${backups}.away`, backups);

  await host.ok('host', 'stop');
  const { runtime, build } = earlier.manifest;
  const oldCommand = [runtime.path, join(build.path, 'dist/cli/sal.cjs')];
  const refused = await host.runCopy(oldCommand, ['host', 'run', '--manifest', join(build.path, 'manifest.json')]);
  expect(refused).toMatchObject({ exitCode: 78, error: { code: 'schema_too_new' } });

  host.crashAt('rollback-restored');
  await host.launcher('host', 'rollback');
  expect((await host.launcher('host', 'start')).daemon.schema).toBe(schema + 1);
  const back = await host.launcher('host', 'rollback');
  expect(back).toMatchObject({ exitCode: 0, daemon: { schema }, backup: { schema }, releases: { previous: null } });
  expect(back.stderr).toContain('forgetting everything from');
  expect(existsSync(join(back.restore.set_aside, 'ledger.db'))).toBe(true);
  expect(readFileSync(host.plist, 'utf8')).not.toContain('<integer>95<');
  expect((await host.wait(running.id)).occurrence.state).toBe('succeeded');
  await expect(host.submit(planOf(witness.command), source, { key: 'once' })).rejects.toMatchObject({ exitCode: 3 });
  expect((await host.run(planOf('true'))).occurrence.state).toBe('succeeded');
  expect(witness.count()).toBe(1);
  expect(await host.launcher('host', 'rollback')).toMatchObject({ exitCode: 5 });
});

test('rollback works when the new release crashes on import, and keeps a ledger of the same schema', async (context) => {
  const host = createLaunchdHost(context);
  const fuse = host.path('fuse');
  const fault = `if (process.getBuiltinModule('fs').existsSync(${JSON.stringify(fuse)})) throw Error('a fault');\n`;
  const earlier = await host.install();
  await host.install(copyBuild(host.path('build'), { 'dist/cli/sal.cjs': (text) => text.replace('\n', `\n${fault}`) }));
  await host.ok('host', 'restart');
  const { occurrence } = await host.run(planOf('true'));

  writeFileSync(fuse, '');
  process.kill((await host.daemon()).supervisor_pid, 'SIGKILL');
  await expect.poll(host.exits, { timeout: 60_000 }).toContain(1);
  expect((await host.launcher('host', 'status')).stderr).toContain('a fault');

  const back = await host.launcher('--state', host.state, 'host', 'rollback');

  expect(back).toMatchObject({ exitCode: 0, backup: null, releases: { current: nameOf(earlier) } });
  expect((await host.wait(occurrence.id)).occurrence.state).toBe('succeeded');
  await host.install();
  expect(readdirSync(join(host.prefix, 'releases'))).toEqual([nameOf(earlier)]);
});
