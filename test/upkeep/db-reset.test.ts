import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { backUp, column, restore, stop } from '../support/backups.ts';
import { writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';

/** An action that counts its runs in plugin storage, and reports the count. */
function counterPlugin(id, storage, count) {
  const action = { id, kind: 'action', version: '1.0.0', mode: 'local', reportSchemaRef: 'report.json' };
  const base = `confidence: 1, safety: { injectionDetected: false, contentQuality: 'clean' }`;
  return {
    [`${id}/plugin.json`]: JSON.stringify({ id, version: '1.0.0', specCompat: '*', extensions: ['a.mjs'], storage }),
    [`${id}/report.json`]: '{}',
    [`${id}/001.sql`]: `CREATE TABLE plugin_${id}_runs (one INTEGER);`,
    [`${id}/a.mjs`]: `export default { ...${JSON.stringify(action)},
      async run(_nodes, { store, db }) { ${count}; return { count, ${base} }; } };`,
  };
}

const inKv = `const count = ((await store.get('n')) ?? 0) + 1; await store.set('n', count)`;
const inTables = `await db.run('INSERT INTO plugin_tables_runs VALUES (1)');
  const count = (await db.all('SELECT * FROM plugin_tables_runs')).length`;

async function hostWithPlugins() {
  const host = await startHost();
  writeTree(join(host.state, 'plugins'), {
    ...counterPlugin('pairs', { mode: 'kv' }, inKv),
    ...counterPlugin('tables', { mode: 'dedicated', migrations: ['001.sql'] }, inTables),
  });
  await host.ok('plugins', 'enable', 'pairs');
  await host.ok('plugins', 'enable', 'tables');
  const submit = async (cwd, action, node = '.claude/agents/a.md') =>
    (await host.client.mutate('queue.submit', { cwd, action, node })).entry;
  const show = async ({ id }, wait_ms = 0) => (await host.client.query('queue.show', { entry_id: id, wait_ms })).entry;
  async function count(cwd) {
    const counts = [];
    for (const action of ['pairs', 'tables']) {
      const entry = await submit(cwd, action);
      await host.client.mutate('queue.run', { cwd });
      const { report, error } = await show(entry, 60_000);
      counts.push(report?.count ?? error);
    }
    return counts;
  }
  const project = () => host.workspace({ '.claude/agents/a.md': '# A\n', '.claude/agents/b.md': '# B\n' });
  return { host, project, submit, show, count };
}

test('a restore brings back plugin storage of both modes, and no unfinished entry can be claimed', async () => {
  const { host, project, submit, show, count } = await hostWithPlugins();
  const cwd = project();
  expect(await count(cwd)).toEqual([1, 1]);
  const entries = [await submit(cwd, 'summarize'), await submit(cwd, 'summarize', '.claude/agents/b.md')];
  const { entry: claimed } = await host.client.mutate('queue.claim', { cwd });
  const backup = await backUp(host);
  expect(await count(cwd)).toEqual([2, 2]);
  await host.ok('plugins', 'disable', 'pairs');

  await restore(host, backup);
  for (const entry of entries) {
    expect(await show(entry)).toMatchObject({ state: 'failed', reason: 'abandoned' });
    expect(existsSync(entry.file)).toBe(true);
  }
  expect((await host.client.mutate('queue.claim', { cwd })).entry).toBeNull();
  const record = ['queue', 'record', '--id', claimed.id, '--nonce', claimed.nonce, '--status', 'failed'];
  expect(await host.json(...record)).toMatchObject({ exitCode: 2 });
  expect(await count(cwd)).toEqual([2, 2]);
});

test('`db reset` drops scan data alone, and `--data` entries and plugin storage too, after a backup', async () => {
  const { host, project, submit, show, count } = await hostWithPlugins();
  const [first, second] = [project(), project()];
  const { occurrence } = await host.run({ steps: [{ command: 'true' }] });
  for (const cwd of [first, second]) {
    await host.ok('graph', 'scan', '--cwd', cwd);
    await count(cwd);
  }
  const entry = await submit(first, 'summarize');
  const namesIn = (directory) => readdirSync(join(host.state, directory));

  await host.ok('db', 'reset', '--cwd', first);
  expect(namesIn('scans')).toHaveLength(1);
  expect(await host.json('db', 'reset', '--data')).toMatchObject({ exitCode: 2 });
  expect((await host.sal('db', 'reset', '--state', '--yes')).exitCode).toBe(2);
  expect([(await show(entry)).state, await count(first)]).toEqual(['queued', [2, 2]]);

  const { reset, backup } = await host.ok('db', 'reset', '--data', '--cwd', first, '--yes');
  expect(reset.entries).toBe(5);
  expect(column(join(backup.path, 'ledger.db'), 'SELECT id FROM queue_entries')).toContain(entry.id);
  expect(readdirSync(join(backup.path, 'plugin-data'))).toHaveLength(4);
  await expect(show(entry)).rejects.toMatchObject({ code: 'not_found' });
  expect(namesIn('queue')).toEqual([]);
  expect([await count(first), await count(second)].flat()).toEqual([1, 1, 2, 2]);

  await host.restart(() => host.ok('db', 'reset', '--data', '--yes'));
  expect([...namesIn('plugin-data'), ...namesIn('scans')]).toEqual([]);
  const { counts } = await host.client.query('queue.status', {});
  expect(counts).toEqual({ queued: 0, running: 0, completed: 0, failed: 0 });
  expect((await host.wait(occurrence.id)).occurrence.state).toBe('succeeded');
});

test('`db reset --hard` sets the ledger aside after a backup, and keys stay spent', async () => {
  const host = await startHost({ settings: { concurrency: 3 } });
  const [witness, cwd] = [host.witness(), host.workspace()];
  const plan = { steps: [{ command: witness.command }] };
  const { occurrence } = await host.run(plan, cwd, { key: 'once' });
  writeTree(host.state, { 'plugin-data/notes.p.db': '' });
  expect(await host.json('db', 'reset', '--hard', '--yes')).toMatchObject({ exitCode: 3 });
  await stop(host);
  expect(await host.json('db', 'reset', '--hard')).toMatchObject({ exitCode: 2 });

  const { reset, backup } = await host.ok('db', 'reset', '--hard', '--yes');
  for (const directory of [backup.path, reset.set_aside]) {
    expect(column(join(directory, 'ledger.db'), 'SELECT id FROM occurrences')).toEqual([occurrence.id]);
    expect(readdirSync(join(directory, 'plugin-data'))).toEqual(['notes.p.db']);
  }
  expect(existsSync(join(host.state, 'plugin-data'))).toBe(false);
  await host.ok('daemon', 'start');
  expect((await host.ok('jobs', 'list')).items).toEqual([]);
  expect((await host.ok('config', 'get', 'concurrency')).setting.value).toBe(3);
  await expect(host.submit(plan, cwd, { key: 'once' })).rejects.toMatchObject({ code: 'consumed' });
  expect(witness.count()).toBe(1);

  await stop(host);
  writeFileSync(join(host.state, 'ledger.db'), 'rubbish'.repeat(1000));
  expect(await host.ok('db', 'reset', '--hard', '--yes')).toMatchObject({
    backup: null,
    reset: { has_all_keys: false },
  });
  await host.ok('daemon', 'start');
});
