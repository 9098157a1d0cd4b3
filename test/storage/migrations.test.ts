import { copyFileSync, existsSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { latestSchema } from '../../dist/storage/migrations.js';
import { storedSchema } from '../../dist/storage/stored-schema.js';
import { column, fingerprints, inDatabase, inspect, stop } from '../support/backups.ts';
import { laterBuild } from '../support/builds.ts';
import { scratchDirectory, writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';

const additions = { '900_one.sql': 'CREATE TABLE one (a);', '901_two.sql': 'CREATE TABLE two (a);' };
const added = `SELECT name FROM sqlite_schema WHERE name IN ('one', 'two')`;

async function usedHost() {
  const host = await startHost();
  const { occurrence } = await host.run({ steps: [{ key: 'edit', command: 'echo b > b.txt' }] });
  await stop(host);
  return { host, occurrence, ledger: join(host.state, 'ledger.db') };
}

/** The supervisor records the refusal itself in its log and status. */
function stateOf(host) {
  const { 'host.log': log, 'supervisor.json': status, ...rest } = fingerprints(host.state);
  return rest;
}

test('a newer daemon backs up and migrates; the older build refuses, names the backup, and runs from it', async () => {
  const { host, occurrence, ledger } = await usedHost();
  const later = laterBuild(host, additions);
  expect(await later('daemon', 'start')).toMatchObject({ exitCode: 0, daemon: { schema: 901 } });
  expect((await inspect(host, occurrence)).occurrence.state).toBe('succeeded');
  await stop(host);
  const { items } = await host.ok('backup', 'list');
  expect(items).toMatchObject([{ reason: 'migration', schema: latestSchema(), artifacts: 2 }]);

  const before = stateOf(host);
  const commands = ['daemon start', 'db migrate', 'db migrate --dry-run', 'backup create', 'db reset --hard --yes'];
  for (const command of [...commands, 'db reset --data --yes']) {
    const { error, exitCode } = await host.json(...command.split(' '));
    expect([exitCode, error.code], command).toEqual([78, 'schema_too_new']);
    expect(error.hint).toContain(`sal backup restore ${items[0].path} --yes`);
  }
  expect(stateOf(host)).toEqual(before);

  // The newer build restores, and does not migrate.
  expect(await later('backup', 'restore', items[0].path, '--yes')).toMatchObject({ exitCode: 0 });
  expect(storedSchema(ledger)).toBe(latestSchema());
  await host.ok('daemon', 'start');
  expect((await inspect(host, occurrence)).occurrence.state).toBe('succeeded');
});

test('an older build sees a newer schema that is only in the write-ahead log, and changes no byte', async () => {
  const { host, ledger } = await usedHost();
  host.crashAt('migration-committed');
  expect((await laterBuild(host, additions)('db', 'migrate')).signal).toBe('SIGKILL');
  expect(readFileSync(ledger).readInt32BE(60)).toBe(latestSchema());
  const before = stateOf(host);
  expect(Object.keys(before)).toEqual(expect.arrayContaining(['ledger.db-wal', 'ledger.db-shm']));

  const { error } = await host.json('daemon', 'start');
  expect(error.message).toContain('schema 901');
  expect(stateOf(host)).toEqual(before);

  // The older build restores too, taking the keys from a schema that it doesn't know.
  const { restore } = await host.ok('backup', 'restore', error.details.backup, '--yes');
  expect(restore.has_all_keys).toBe(true);
  expect(column(join(restore.set_aside, 'ledger.db'), added)).toEqual(['one', 'two']);
  await host.ok('daemon', 'start');
});

test('--status and --dry-run change nothing, and a migration that is killed is as if never begun', async () => {
  const { host, ledger } = await usedHost();
  const later = laterBuild(host, additions);
  const before = stateOf(host);
  const db = { schema: latestSchema(), latest: 901, pending: Object.keys(additions), applied: [] };
  expect(await later('db', 'migrate', '--status')).toMatchObject({ exitCode: 0, db });
  expect(stateOf(host)).toEqual(before);
  expect(await later('db', 'migrate', '--dry-run')).toMatchObject({ exitCode: 0, db });
  expect(stateOf(host)).toMatchObject(before);
  expect(existsSync(join(host.state, 'backups'))).toBe(false);

  host.crashAt('migration-uncommitted');
  expect((await later('db', 'migrate')).signal).toBe('SIGKILL');
  expect(column(ledger, added)).toEqual([]);
  await host.ok('daemon', 'start');
  expect(await later('db', 'migrate')).toMatchObject({ exitCode: 3 });
  await stop(host);

  const { backup, ...reply } = await later('db', 'migrate');
  expect(reply.db).toEqual({ schema: 901, latest: 901, pending: [], applied: Object.keys(additions) });
  expect((await host.ok('backup', 'list')).items).toEqual([backup]);
});

test.for([
  ['fails', 'INSERT INTO nowhere VALUES (1);', 'no such table'],
  ['breaks a reference', 'DELETE FROM sessions;', 'refer to nothing'],
])('when a migration %s, those before it are undone too', async ([, sql, cause]) => {
  const { host, occurrence, ledger } = await usedHost();
  const later = laterBuild(host, { ...additions, '902_bad.sql': sql });
  expect((await later('db', 'migrate', '--dry-run')).error.message).toContain(cause);
  expect((await later('daemon', 'start')).error.message).toContain(cause);
  expect(storedSchema(ledger)).toBe(latestSchema());
  expect(column(ledger, added)).toEqual([]);
  expect(column(ledger, 'SELECT id FROM occurrences')).toEqual([occurrence.id]);
});

test('nothing is migrated without a backup', async () => {
  const { host, ledger } = await usedHost();
  writeTree(host.state, { backups: 'a file is in the way' });
  const { error } = await laterBuild(host, additions)('daemon', 'start');
  expect(error.message).toContain("Can't back up");
  expect(storedSchema(ledger)).toBe(latestSchema());
});

test('the schema read from the bytes is what SQLite recovers, wherever the log is cut or damaged', () => {
  const directory = scratchDirectory();
  const [live, saved, copy] = ['live', 'saved', 'copy'].map((name) => join(directory, name));
  inDatabase(live, (database) => {
    database.exec('PRAGMA journal_mode = WAL; PRAGMA user_version = 1; PRAGMA wal_checkpoint(TRUNCATE)');
    for (const version of [2, 3, 4]) {
      database.exec(`BEGIN; CREATE TABLE t${version} (a); PRAGMA user_version = ${version}; COMMIT`);
    }
    copyFileSync(live, saved);
    copyFileSync(`${live}-wal`, `${saved}-wal`);
  });
  const flip = (path, at) =>
    writeFileSync(
      path,
      readFileSync(path).map((byte, index) => byte ^ Number(index === at)),
    );
  const seen = new Set();
  for (let at = 0; at < statSync(`${saved}-wal`).size + 2000; at += 1999) {
    for (const damage of [flip, truncateSync]) {
      copyFileSync(saved, copy);
      copyFileSync(`${saved}-wal`, `${copy}-wal`);
      damage(`${copy}-wal`, at);
      const schema = storedSchema(copy);
      expect([schema], `${damage.name} at ${at}`).toEqual(column(copy, 'PRAGMA user_version'));
      seen.add(schema);
    }
  }
  expect([...seen]).toEqual([1, 2, 3, 4]);
});
