import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { latestSchema } from '../../dist/storage/migrations.js';
import { storedSchema } from '../../dist/storage/stored-schema.js';
import { createLaunchdHost } from '../rigs/launchd.ts';
import { fingerprints, inspect, stop } from '../support/backups.ts';
import { commandIn, copyBuild, nextMigration, runCopy } from '../support/builds.ts';
import { scratchDirectory } from '../support/files.ts';
import { createHost } from '../support/host.ts';
import { buildRelease } from '../support/release.ts';

/* From the release to this build, and back. One more migration makes sure that the schemas differ. */

const newer = (host) => copyBuild(host.path('build'), { [nextMigration]: 'CREATE TABLE later (a);' });
const planOf = (command) => ({ steps: [{ command }], env: { PATH: '/usr/bin:/bin' } });

async function installBundleOf(host, build) {
  const { bundle } = await host.runCopy(commandIn(build), ['host', 'bundle', '--out', host.path('bundle', '.tar')]);
  const cwd = scratchDirectory();
  execFileSync('tar', ['-xf', bundle.path], { cwd });
  const installed = await host.runCopy(['sh', join(cwd, 'sal-host/host/bootstrap.sh')], host.installArgs.slice(2));
  expect(installed.exitCode, JSON.stringify(installed)).toBe(0);
  return installed;
}

test('the release refuses a newer schema untouched, and runs again from the backup that it names', async (context) => {
  const host = createHost();
  const [release, upgraded] = [await buildRelease(context), newer(host)].map(
    (build) =>
      (...args) =>
        runCopy(commandIn(build), args, host.env),
  );
  const [witness, source, mended] = [host.witness(), host.workspace(), host.path('mended')];
  const { schema } = (await release('daemon', 'start')).daemon;
  const { occurrence: done } = await host.run(planOf('echo made > made.txt'), source);
  const { occurrence: failed } = await host.run(planOf(`echo half > half.txt; test -e ${mended}`), source);
  await stop(host);

  expect(await upgraded('daemon', 'start')).toMatchObject({ exitCode: 0, daemon: { schema: latestSchema() + 1 } });
  await host.run(planOf(witness.command), source, { key: 'once' });
  await host.client.mutate('storage.prune', { max_count: 0 });
  await stop(host);

  const stored = () =>
    Object.entries(fingerprints(host.state)).filter(([path]) => !/^(host.log|supervisor.json)$/.test(path));
  const before = stored();
  const { exitCode, error } = await release('daemon', 'start');
  expect([exitCode, error.code]).toEqual([78, 'schema_too_new']);
  expect(stored()).toEqual(before);

  const [, backup] = /sal backup restore (\S+) --yes/.exec(error.hint);
  expect(await release('backup', 'restore', backup, '--yes')).toMatchObject({
    exitCode: 0,
    restore: { has_all_keys: true },
  });
  expect(await release('daemon', 'start')).toMatchObject({ exitCode: 0, daemon: { schema, ready: true } });
  expect(await release('doctor')).toMatchObject({ exitCode: 0 });
  expect((await host.sal('diff', done.id)).stdout).toContain('+made');
  expect((await inspect(host, failed)).occurrence.reason).toBe('restored');
  await host.run(planOf(`touch ${mended}`), source);
  expect(await release('continue', failed.id)).toMatchObject({ exitCode: 0, occurrence: { state: 'succeeded' } });
  await expect(host.submit(planOf(witness.command), source, { key: 'once' })).rejects.toMatchObject({ exitCode: 3 });
  expect(witness.count()).toBe(1);
});

test("a service from the release's bundle is upgraded by this build's, and `host rollback` returns to it", async (context) => {
  const host = createLaunchdHost(context);
  const [witness, source] = [host.witness(), host.workspace()];
  const { manifest } = await installBundleOf(host, await buildRelease(context));
  const { occurrence } = await host.run(planOf('echo made > made.txt'), source);
  const { occurrence: edit } = await host.run(planOf('echo edited > a.txt'), source);

  await installBundleOf(host, newer(host));
  expect(await host.launcher('host', 'restart')).toMatchObject({ exitCode: 0, daemon: { schema: latestSchema() + 1 } });
  expect((await host.sal('diff', occurrence.id)).stdout).toContain('+made');
  await host.ok('apply', edit.id);
  expect(readFileSync(join(source, 'a.txt'), 'utf8')).toBe('edited\n');
  await host.run(planOf(witness.command), source, { key: 'once' });

  const { schema, build } = manifest;
  const back = await host.launcher('host', 'rollback');
  expect(back).toMatchObject({
    exitCode: 0,
    daemon: { schema, ready: true },
    releases: { current: basename(build.path) },
  });
  expect(storedSchema(join(host.state, 'ledger.db'))).toBe(schema);
  expect((await host.sal('diff', occurrence.id)).stdout).toContain('+made');
  await expect(host.submit(planOf(witness.command), source, { key: 'once' })).rejects.toMatchObject({ exitCode: 3 });
  expect((await host.run(planOf('true'), source)).occurrence.state).toBe('succeeded');
  expect(witness.count()).toBe(1);
});
