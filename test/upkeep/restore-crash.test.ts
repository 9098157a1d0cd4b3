import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { backUp, column, inDatabase, inspect, stop } from '../support/backups.ts';
import { writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';

/** A backup in which a run is queued, and a state in which it has run, with other settings and plugin storage. */
async function hostThatMovedOn() {
  const host = await startHost({ settings: { concurrency: 1 } });
  const [gate, witness] = [host.gate(), host.witness()];
  const storage = join(writeTree(join(host.state, 'plugin-data'), {}), 'notes.p.db');
  inDatabase(storage, (database) => database.exec(`CREATE TABLE notes AS SELECT 'then' AS note`));
  await host.submit({ steps: [{ key: 'gate', command: gate.command }] });
  const queued = await host.submit({ steps: [{ key: 'note', command: witness.command }] });
  const backup = await backUp(host);
  await gate.open();
  await host.wait(queued.id);
  await stop(host);
  writeFileSync(join(host.state, 'config.json'), '{"concurrency": 2}');
  inDatabase(storage, (database) => database.exec(`UPDATE notes SET note = 'now'`));
  const present = async () => ({
    state: (await inspect(host, queued)).occurrence.state,
    concurrency: JSON.parse(readFileSync(join(host.state, 'config.json'), 'utf8')).concurrency,
    notes: column(storage, 'SELECT note FROM notes'),
  });
  return { host, backup, queued, witness, present };
}

const untouched = { state: 'succeeded', concurrency: 2, notes: ['now'] };
const restored = { state: 'blocked', concurrency: 1, notes: ['then'] };

test('a restore that is killed at any point has happened wholly or not at all, and nothing runs again', async () => {
  const { host, backup, queued, witness, present } = await hostThatMovedOn();
  const leftOut = ['tmp', 'artifacts', 'packs'].map((name) => join(host.state, name));
  const saved = host.path('saved');
  cpSync(host.state, saved, { recursive: true, filter: (path) => !leftOut.includes(path) });
  for (const [point, outcome] of Object.entries({
    'restore-merging': untouched,
    'swap-staged': untouched,
    'swap-committed': restored,
    'swap-moving-out': restored,
    'swap-emptied': restored,
    'swap-moving-in': restored,
  })) {
    rmSync(host.state, { recursive: true });
    cpSync(saved, host.state, { recursive: true });
    host.crashAt(point);
    expect((await host.sal('backup', 'restore', backup.path, '--yes')).signal, point).toBe('SIGKILL');
    await host.ok('daemon', 'start');
    expect(await present(), point).toEqual(outcome);
    // Runs start in order, one at a time, so anything that was still queued has run once this one has.
    await host.run({ steps: [{ key: 'last', command: 'true' }] });
    expect(witness.lines(), point).toEqual([queued.id]);
    await stop(host);
    expect(['swap', 'swap.partial'].filter((name) => existsSync(join(host.state, name)))).toEqual([]);
    if (outcome === restored) {
      const [aside] = readdirSync(join(host.state, 'set-aside'));
      const states = column(join(host.state, 'set-aside', aside, 'ledger.db'), 'SELECT state FROM occurrences');
      expect(states, point).toEqual(['succeeded', 'succeeded']);
    }
  }
}, 180_000);

test('daemons that are killed while they finish a restore, and while they hold its work, replay nothing', async () => {
  const { host, backup, queued, witness, present } = await hostThatMovedOn();
  for (const point of ['swap-committed', 'swap-moving-out', 'swap-moving-in', 'restore-holding']) {
    host.crashAt(point);
  }
  expect((await host.sal('backup', 'restore', backup.path, '--yes')).signal).toBe('SIGKILL');
  await host.ok('daemon', 'start');
  expect(readdirSync(host.crashPoints)).toEqual([]);
  expect(await present()).toEqual(restored);
  await host.killDaemon();
  await host.run({ steps: [{ key: 'last', command: 'true' }] });
  expect(witness.lines()).toEqual([queued.id]);
  const { items } = await host.ok('inbox', 'list');
  expect(items.filter(({ kind }) => kind === 'restored')).toMatchObject([{ revision: 1 }]);
});
