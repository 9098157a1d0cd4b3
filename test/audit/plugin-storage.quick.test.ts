import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openStorage } from '../../dist/audit/plugins/open-storage.js';
import { scratchDirectory } from '../support/files.ts';

function open(spec, file = join(scratchDirectory(), 'plugin.db')) {
  const { access, close } = openStorage({ file, tables: [], ...spec });
  onTestFinished(close);
  return access;
}

test('keys are kept apart by node, and listed in order', async () => {
  const { store } = open({ mode: 'kv' });
  const scope = { nodePath: 'a.md' };
  await Promise.all([
    store.set('b%', 1),
    store.set('a', { deep: [null] }),
    store.set('b', 2),
    store.set('a', 3, scope),
  ]);
  await store.set('b', false);
  expect([await store.get('a'), await store.get('a', scope), await store.get('b', scope)]).toEqual([
    { deep: [null] },
    3,
    null,
  ]);
  expect((await store.list()).map(({ key, value }) => [key, value])).toEqual([
    ['a', { deep: [null] }],
    ['b', false],
    ['b%', 1],
  ]);
  expect(await store.list({ prefix: 'b%' })).toMatchObject([{ key: 'b%', nodePath: null }]);
  expect(await store.list(scope)).toMatchObject([{ key: 'a', nodePath: 'a.md' }]);
  expect([await store.delete('a', scope), await store.delete('a', scope)]).toEqual([true, false]);
});

test('limits are in bytes, and each fault has its type', async () => {
  const { store } = open({ mode: 'kv' });
  const outcome = (key, value, scope) =>
    store.set(key, value, scope).then(
      () => 'saved',
      ({ name }) => name,
    );
  const cycle = [];
  cycle.push(cycle);
  expect(await outcome('é'.repeat(128), 'x'.repeat(1024 ** 2 - 2))).toBe('saved');
  expect(await outcome('k', 'x'.repeat(1024 ** 2 - 1))).toBe('KvValueTooLargeError');
  expect(await outcome('k', 1, { nodePath: {} })).toBe('KvOperationFailedError');
  for (const key of ['', 'é'.repeat(129), 5]) {
    expect(await outcome(key, 1)).toBe('KvKeyInvalidError');
  }
  for (const value of [undefined, cycle, 1n, { run() {} }, Number.NaN, new Map()]) {
    expect(await outcome('k', value)).toBe('KvValueNotSerializableError');
  }
  expect(await store.list()).toHaveLength(1);
});

test('dedicated tables are migrated once, all or nothing, and reach no other database', () => {
  const file = join(scratchDirectory(), 'plugin.db');
  const version = (...scripts) =>
    open({ mode: 'dedicated', migrations: scripts.map((sql) => ({ file: 'm.sql', sql })) }, file);
  const first = `CREATE TABLE notes (text); INSERT INTO notes VALUES ('; attach')`;
  const second = 'ALTER TABLE notes ADD seen DEFAULT 0';
  version(first);
  expect(() => version(first, second, 'NONSENSE')).toThrow(/m\.sql/);
  const { db } = version(first, second);
  expect(db.all('SELECT * FROM notes')).toEqual([{ text: '; attach', seen: 0 }]);
  expect(() => version(first)).toThrow(/2 migrations/);
  expect(() => db.transaction(() => db.run('DELETE FROM notes') && db.run('NONSENSE'))).toThrow();
  expect(db.get('SELECT count(*) AS count FROM notes')).toEqual({ count: 1 });
  expect(() => db.all('SELECT * FROM queue_entries')).toThrow(/no such table/);
  for (const sql of [`-- note\nATTACH '${file}.2' AS other`, `VACUUM INTO '${file}.2'`, 'PRAGMA user_version = 0']) {
    expect(() => db.run(sql)).toThrow(/may not use/);
  }
});
