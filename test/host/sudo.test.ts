import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { createHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';

const account = 4242;

test("what root sets for a service's account stays that account's, and `doctor` finds what does not", async (context) => {
  needs(context, 'root');
  const host = createHost();
  rmSync(join(host.state, 'config.json'));
  chmodSync(host.directory, 0o755);
  chownSync(host.state, account, account);
  const ownership = async () => (await host.json('doctor')).findings.find(({ check }) => check === 'ownership');

  await host.ok('config', 'set', 'concurrency', 3);
  await host.ok('secrets', 'set', 'TOKEN', { input: 'a secret value' });

  const owners = Object.fromEntries(
    readdirSync(host.state).map((name) => [name, statSync(join(host.state, name)).uid]),
  );
  expect(owners).toMatchObject({ 'config.json': account, 'secrets.json': account });
  expect((await ownership()).severity).toBe('ok');
  writeFileSync(join(host.state, 'plugins.json'), '{}');
  expect(await ownership()).toMatchObject({
    message: expect.stringContaining('plugins.json'),
    remedy: expect.stringContaining(`chown -R ${account}`),
  });
});

test("root restores a backup that it took elsewhere, or says why the service's account can't read it", async (context) => {
  needs(context, 'root');
  const host = createHost();
  await host.ok('db', 'migrate');
  chmodSync(host.directory, 0o755);
  execFileSync('chown', ['-R', `${account}:${account}`, host.state]);
  const { backup } = await host.ok('backup', 'create', '--out', join(host.path('private'), 'backup'));
  const restore = () => host.json('backup', 'restore', backup.path, '--yes');

  chmodSync(dirname(backup.path), 0o700);
  expect(await restore()).toMatchObject({ exitCode: 4, error: { hint: expect.stringContaining('Move it') } });
  chmodSync(dirname(backup.path), 0o755);
  expect(await restore()).toMatchObject({ exitCode: 0 });
});
