import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { statePaths } from '../../dist/base/state-paths.js';
import { createBackup } from '../../dist/upkeep/backup/create.js';
import { backUp, column, fingerprints, inDatabase, stop } from '../support/backups.ts';
import { writeTree } from '../support/files.ts';
import { createHost, startHost } from '../support/host.ts';

const edit = { steps: [{ key: 'edit', command: 'echo b > b.txt' }] };

test('a backup taken under load has the ledger, settings and referenced artifacts, and no secret', async () => {
  const host = await startHost();
  const set = await host.sal('secrets', 'set', 'TOKEN', { input: 'a-very-secret-value' });
  expect(set.exitCode, set.stderr).toBe(0);
  const { occurrence } = await host.run(edit);
  writeTree(join(host.state, 'artifacts', `v1-${'0'.repeat(64)}`), { 'tree.tar': '', 'manifest.json': '' });
  let isBackingUp = true;
  const load = (async () => {
    for (let round = 0; isBackingUp; round++) {
      await host.run(edit, host.workspace({ 'a.txt': `${round}` }));
    }
  })();
  const backup = await backUp(host, '--out', 'with space/$(copy)').finally(() => {
    isBackingUp = false;
  });
  await load;

  expect(backup).toMatchObject({ path: join(host.directory, 'with space/$(copy)'), missing_artifacts: [] });
  expect(await host.ok('backup', 'verify', backup.path)).toEqual({ backup });
  const ledger = join(backup.path, 'ledger.db');
  expect(column(ledger, 'SELECT id FROM occurrences')).toContain(occurrence.id);
  const referenced = column(ledger, 'SELECT artifact FROM jobs UNION SELECT result_artifact FROM occurrences');
  expect(readdirSync(join(backup.path, 'artifacts')).sort()).toEqual(
    referenced.filter(Boolean).map((digest) => digest.replace(':', '-')),
  );
  expect(readFileSync(join(backup.path, 'config.json'))).toEqual(readFileSync(join(host.state, 'config.json')));
  expect(statSync(backup.path).mode & 0o777).toBe(0o700);
  for (const path of Object.keys(fingerprints(backup.path))) {
    expect(readFileSync(join(backup.path, path)).includes('a-very-secret-value'), path).toBe(false);
    expect(statSync(join(backup.path, path)).mode & 0o077, path).toBe(0);
  }
});

test('with the daemon killed, a backup has what is only in the write-ahead log', async () => {
  const host = await startHost();
  const { occurrence } = await host.run(edit);
  const { pid, supervisor_pid } = await host.daemon();
  process.kill(pid, 'SIGSTOP');
  process.kill(supervisor_pid, 'SIGKILL');
  process.kill(pid, 'SIGKILL');
  const first = await backUp(host);
  expect(column(join(first.path, 'ledger.db'), 'SELECT id FROM occurrences')).toEqual([occurrence.id]);

  const second = await backUp(host);
  mkdirSync(join(host.state, 'backups', 'not-one'));
  const listed = await host.sal('--json', 'backup', 'list');
  expect(JSON.parse(listed.stdout)).toEqual({ items: [second, first], next_offset: null });
  expect(listed.stderr).toContain('not-one');
  expect(await host.ok('backup', 'verify', basename(first.path))).toEqual({ backup: first });
});

test('a backup overwrites nothing, and one that is cut short never has a name', async () => {
  const host = createHost();
  expect(await host.json('backup', 'create')).toMatchObject({ exitCode: 5 });
  await host.ok('db', 'migrate');
  const taken = host.workspace();
  expect(await host.json('backup', 'create', '--out', taken)).toMatchObject({ exitCode: 3 });
  expect(readdirSync(taken)).toEqual(['a.txt']);
  expect(await host.json('backup', 'create', '--out', join(taken, 'a.txt', 'b'))).toMatchObject({ exitCode: 2 });
  expect(await host.json('backup', 'create', '--out', join(host.state, 'tmp', 'b'))).toMatchObject({ exitCode: 2 });
  expect(await host.json('backup', 'create', '--out', join(host.state, 'spares'))).toMatchObject({ exitCode: 2 });
  expect(await host.json('backup', 'verify', 'nowhere')).toMatchObject({ exitCode: 5 });
  expect(await host.json('backup', 'verify', taken)).toMatchObject({ exitCode: 2, error: { code: 'damaged' } });

  host.crashAt('backup-staged');
  expect((await host.sal('backup', 'create')).signal).toBe('SIGKILL');
  expect((await host.ok('backup', 'list')).items).toEqual([]);
  const backup = await backUp(host);
  expect(readdirSync(join(host.state, 'backups'))).toEqual([basename(backup.path)]);

  await host.ok('backup', 'create', '--out=~/copy');
  await host.ok('--state=~/state', 'backup', 'restore', '~/copy', '--yes');
  expect(readdirSync(host.env.HOME).sort()).toEqual(['copy', 'state']);
});

test('what is already lost or damaged is left out by name, and the rest is backed up', async () => {
  const host = await startHost();
  await host.run(edit);
  await stop(host);
  const [lost, damaged] = readdirSync(join(host.state, 'artifacts')).sort();
  rmSync(join(host.state, 'artifacts', lost), { recursive: true });
  writeFileSync(join(host.state, 'artifacts', damaged, 'manifest.json'), Buffer.alloc(4096));
  writeTree(host.state, { 'plugin-data/bad.p.db': 'not a database'.repeat(100) });
  inDatabase(join(host.state, 'plugin-data/good.p.db'), (database) => database.exec('CREATE TABLE t (a)'));

  const { stdout, stderr } = await host.sal('--json', 'backup', 'create');
  const { backup } = JSON.parse(stdout);
  expect(backup.missing_artifacts).toEqual([lost, damaged].map((name) => name.replace('-', ':')));
  expect(backup.missing_files).toEqual(['plugin-data/bad.p.db']);
  expect(stderr).toContain('lacks 2 artifacts');
  expect(existsSync(join(backup.path, 'plugin-data/good.p.db'))).toBe(true);
  await host.ok('backup', 'verify', backup.path);
});

test('automatic backups are bounded in number, and manual ones are never removed', async () => {
  const host = createHost();
  await host.ok('db', 'migrate');
  const take = (reason, count) => Array.from({ length: count }, () => createBackup(statePaths(host.state), { reason }));
  const kept = [...take('manual', 6), ...take('migration', 3).slice(-1), ...take('reset', 7).slice(-5)];
  expect(readdirSync(join(host.state, 'backups')).sort()).toEqual(kept.map(({ path }) => basename(path)).sort());
});
