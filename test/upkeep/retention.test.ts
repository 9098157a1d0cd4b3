import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Holds } from '../../dist/core/holds.js';
import { inDatabase } from '../support/backups.ts';
import { writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';

const changing = { steps: [{ command: 'echo output; echo "$SAL_OCCURRENCE_ID" > made.txt' }] };
const failing = { steps: [{ command: 'echo partial > made.txt; test -e go' }] };
const patiently = { timeout: 30_000 };

const inState = (host, directory) => readdirSync(join(host.state, directory));
const prune = async (host, params) => (await host.client.mutate('storage.prune', params)).prune;
const keptIds = async (host) => (await host.client.query('occurrences.list', {})).items.map(({ id }) => id);

const withLedger = (host, use) => inDatabase(join(host.state, 'ledger.db'), use);

test('a hundred runs of a large workspace leave no root, and one capture', async () => {
  const host = await startHost();
  const source = host.workspace({ large: randomBytes(2 * 1024 * 1024) });
  const accepted = [];
  for (let count = 0; count < 100; count++) {
    accepted.push(await host.submit({ steps: [{ command: 'mkdir -p a/b; chmod 500 a' }] }, source));
  }
  for (const { id } of accepted) {
    expect((await host.wait(id)).occurrence.state).toBe('succeeded');
  }
  await expect.poll(() => inState(host, 'roots'), patiently).toEqual([]);
  const { usage } = await host.ok('du');
  expect(usage.parts.artifacts).toBeLessThan(3 * 1024 * 1024);
  expect(usage.bytes).toBeLessThan(24 * 1024 * 1024);
});

test('an unresolved root stays until it is resolved, and the result outlives it', async () => {
  const host = await startHost();
  const { occurrence } = await host.run(failing);
  await prune(host, { max_count: 0, max_age_ms: 0 });
  expect((await host.ok('du')).usage.roots).toMatchObject([{ occurrence: { id: occurrence.id, state: 'failed' } }]);
  expect((await host.sal('du')).stdout).toContain(`sal cancel --discard ${occurrence.id}`);
  await host.ok('cancel', occurrence.id);
  await expect.poll(() => existsSync(occurrence.root), patiently).toBe(false);
  expect((await host.sal('diff', occurrence.id)).stdout).toContain('+partial');
});

test('a root whose result could not be saved is kept, until it is discarded', async () => {
  const host = await startHost({ settings: { workspace: { maxBytes: 1000 } } });
  const { occurrence } = await host.run({ steps: [{ command: 'head -c 5000 /dev/zero > large' }] });
  expect(occurrence.reason).toBe('result_unsaved');
  await host.ok('cancel', occurrence.id);
  await prune(host, {});
  expect(existsSync(join(occurrence.root, 'large'))).toBe(true);
  await host.ok('cancel', '--discard', occurrence.id);
  expect(existsSync(occurrence.root)).toBe(false);
});

test('`cancel --discard` ends a running step and saves nothing', async () => {
  const host = await startHost();
  const { id, root } = await host.submit({ steps: [{ command: host.gate().command }] });
  await host.output(id, /waiting/);
  const { occurrence } = await host.ok('cancel', '--discard', id);
  expect(occurrence).toMatchObject({ state: 'cancelled', reason: 'discarded', result: null });
  expect(occurrence.resolved_at).not.toBeNull();
  expect(existsSync(root)).toBe(false);
});

test('a dry run changes nothing and foretells the real one, after which the key is still spent', async () => {
  const host = await startHost();
  const witness = host.witness();
  const plan = { steps: [{ command: witness.command }, ...changing.steps] };
  const source = host.workspace({ 'old.txt': 'old' });
  const old = await host.run(plan, source, { key: 'night-1' });
  const recent = await host.run(changing);
  await expect.poll(() => inState(host, 'roots'), patiently).toEqual([]);

  const foretold = (await host.ok('prune', '--keep', 1, '--dry-run')).prune;
  expect(foretold).toMatchObject({ dry_run: true, occurrences: { count: 1 }, artifacts: { count: 2 } });
  expect(inState(host, 'artifacts')).toHaveLength(4);
  expect(await host.output(old.occurrence.id)).toBe('output\n');
  expect((await host.ok('prune', '--keep', 1)).prune).toEqual({ ...foretold, dry_run: false });
  expect(inState(host, 'artifacts')).toHaveLength(2);
  expect(inState(host, 'logs')).toEqual([recent.occurrence.id]);
  expect((await host.sal('diff', recent.occurrence.id)).stdout).toContain('made.txt');
  expect((await host.client.query('inbox.list', { all: true })).items).toHaveLength(1);
  expect((await host.json('status', old.occurrence.id)).exitCode).toBe(5);

  await expect(host.submit(plan, source, { key: 'night-1' })).rejects.toMatchObject({ code: 'consumed' });
  expect(witness.count()).toBe(1);
});

test.for([
  ['count', { maxCount: 2 }],
  ['total size', { maxBytes: 500_000 }],
])('history is pruned by %s without being asked', async ([, retention]) => {
  const host = await startHost({ settings: { retention } });
  const source = host.workspace();
  const ids = [];
  for (let count = 0; count < 5; count++) {
    ids.unshift((await host.run({ steps: [{ command: 'head -c 200000 /dev/urandom > made' }] }, source)).occurrence.id);
  }
  await expect.poll(() => keptIds(host), patiently).toEqual(ids.slice(0, 2));
  await expect.poll(() => inState(host, 'artifacts'), patiently).toHaveLength(3);
});

test('history is pruned by age on an idle host', async () => {
  const host = await startHost({ settings: { retention: { maxAgeMs: 300 } } });
  await host.submit(changing);
  await expect.poll(() => keptIds(host), patiently).toEqual([]);
  await expect.poll(() => inState(host, 'artifacts'), patiently).toEqual([]);
});

test('nothing that is unresolved, idle or in flight is pruned', async () => {
  const host = await startHost();
  const idle = await host.define({ steps: [{ command: 'cat idle' }] }, host.workspace({ idle: 'idle' }));
  const failed = await host.run(failing, host.workspace({ failed: 'failed' }));
  const gate = host.gate();
  const source = host.workspace({ checked: 'checked' });
  const checking = await host.submit({ ...changing, acceptance: [{ key: 'gate', command: gate.command }] }, source);
  await host.output(checking.id, /waiting/);
  expect(await prune(host, { max_count: 0, max_age_ms: 0 })).toMatchObject({ artifacts: { count: 0 }, bytes: 0 });

  await gate.open();
  expect((await host.wait(checking.id)).occurrence.state).toBe('succeeded');
  await host.ok('apply', checking.id);
  writeTree(failed.occurrence.root, { go: '' });
  await host.ok('continue', failed.occurrence.id);
  const { occurrence } = await host.ok('jobs', 'run', idle.id, '--key', 'k', '--revision', 1);
  expect((await host.wait(occurrence.id)).occurrence.state).toBe('succeeded');
});

test('a result that no record refers to is held until its run is resolved', async () => {
  const host = await startHost();
  const gate = host.gate();
  const { id } = await host.submit({ steps: [{ command: `echo early > made.txt; ${gate.command}; rm made.txt` }] });
  await host.output(id, /waiting/);
  expect((await host.sal('diff', id)).stdout).toContain('+early');
  expect((await prune(host, {})).artifacts.count).toBe(0);
  await gate.open();
  await host.wait(id);
  expect((await prune(host, {})).artifacts.count).toBe(1);
});

test('runs that reuse a capture succeed while it is pruned again and again', async () => {
  const host = await startHost();
  const source = host.workspace();
  let isOver = false;
  const pruning = (async () => {
    while (!isOver) {
      await prune(host, { max_count: 0 });
    }
  })();
  const witness = host.witness();
  for (let count = 0; count < 20; count++) {
    const { id } = await host.submit({ steps: [{ command: `cat a.txt && ${witness.command}` }] }, source);
    const outcome = await host.wait(id).catch((error) => error);
    expect(outcome.code ?? outcome.occurrence.state).toMatch(/^(not_found|succeeded)$/);
  }
  isOver = true;
  await pruning;
  expect(witness.count()).toBe(20);
});

test('work whose artifact is removed under it is done again', async () => {
  const holds = new Holds();
  let tries = 0;
  const store = async () => {
    if (++tries === 1) {
      holds.noteRemoval('v1:a');
    }
    return { digest: 'v1:a' };
  };
  const keep = (digest, owner) => holds.keepCapture(owner, digest);
  const capture = await holds.storing(store, ({ digest }) => digest, keep);
  expect([tries, holds.isArtifactHeld('v1:a')]).toEqual([2, true]);
  holds.recorded(capture);
  expect(holds.isArtifactHeld('v1:a')).toBe(false);
});

test.for(['prune-logs-removed', 'prune-records-removed', 'prune-artifacts-aside'])(
  'a crash at %s loses nothing live, and the next pass finishes',
  async (point) => {
    const host = await startHost();
    const source = host.workspace();
    await host.run(changing, source);
    const live = await host.run(failing, source);
    const { pid } = await host.daemon();
    host.crashAt(point);
    await expect(prune(host, { max_count: 0 })).rejects.toMatchObject({ code: 'acceptance_unknown' });
    await host.replacementOf(pid);
    await prune(host, { max_count: 0 });
    expect(await keptIds(host)).toEqual([live.occurrence.id]);
    expect(inState(host, 'artifacts')).toHaveLength(2);
    await host.client.mutate('occurrences.apply', { occurrence_id: live.occurrence.id });
    expect(readFileSync(join(source, 'made.txt'), 'utf8')).toBe('partial\n');
  },
);

test('a start removes a spent root that a crash left, and never one that has no record', async () => {
  const host = await startHost();
  const { occurrence } = await host.run(changing);
  await host.restart(() => writeTree(join(host.state, 'roots'), { [`${occurrence.id}/left`]: '', 'occ_other/a': '' }));
  await expect.poll(() => inState(host, 'roots'), patiently).toEqual(['occ_other']);
  await prune(host, { max_count: 0, max_age_ms: 0 });
  expect(inState(host, 'roots')).toEqual(['occ_other']);
});

test('with no daemon, `prune` bounds every table but that of spent keys, and the caches', async () => {
  const host = await startHost();
  const source = host.workspace();
  await host.run(changing, source);
  const cancelled = await host.define(changing, host.workspace({ cancelled: '' }));
  await host.client.mutate('jobs.cancel', { job_id: cancelled.id, revision: 1 });
  await host.client.mutate('sessions.create', { cwd: source });
  await host.ok('daemon', 'stop');
  writeTree(host.state, { 'cache/1-1.hashes': '[]', 'logs/occ_forgotten/0.log': 'x' });
  utimesSync(join(host.state, 'cache/1-1.hashes'), 1, 1);
  utimesSync(join(host.state, 'logs/occ_forgotten'), 1, 1);
  withLedger(host, (database) =>
    database.exec(`
      UPDATE occurrences SET resolved_at = 1; UPDATE sessions SET created_at = 1; UPDATE replies SET saved_at = 1;
      DELETE FROM events; DELETE FROM workers;
      WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2500)
      INSERT INTO workers (id, pid, version, started_at) SELECT 'wrk_' || i, i, '0', i FROM n;
      INSERT INTO events (at, type, data) SELECT 1, 'worker.started', '{}' FROM workers;`),
  );

  expect((await host.sal('prune')).stdout).toContain('Freed');
  const tables = ['sessions', 'tasks', 'jobs', 'occurrences', 'attempts', 'inbox', 'replies', 'events', 'workers'];
  const counts = withLedger(host, (database) =>
    [...tables, 'spent_keys'].map((table) => database.prepare(`SELECT count(*) FROM ${table}`).pluck().get()),
  );
  expect(counts).toEqual([0, 0, 0, 0, 0, 0, 0, 1, 100, 1]);
  expect(['artifacts', 'packs', 'logs', 'cache', 'roots'].flatMap((directory) => inState(host, directory))).toEqual([]);
});

async function runSchedule(host, name, source, cwd) {
  await host.client.mutate('schedules.add', { cwd, plan: changing, name, source });
  const { occurrence } = await host.client.mutate('schedules.run', { definition_id: name });
  expect((await host.wait(occurrence.id)).occurrence.state).toBe('succeeded');
  return occurrence;
}

test('the directory of an in-place run is never removed', async () => {
  const host = await startHost();
  const source = host.workspace();
  const occurrence = await runSchedule(host, 'here', 'in-place', source);
  await host.ok('cancel', '--discard', occurrence.id);
  await host.ok('schedules', 'cancel', 'here');
  expect((await prune(host, { max_count: 0 })).occurrences.count).toBe(1);
  expect(readdirSync(source)).toEqual(['a.txt', 'made.txt']);
});

test('a schedule keeps its session, capture and last outcome until it is cancelled', async () => {
  const host = await startHost();
  const last = await runSchedule(host, 'nightly', 'frozen', host.workspace());
  await host.restart(() => withLedger(host, (database) => database.exec('UPDATE sessions SET created_at = 1')));
  await prune(host, { max_age_ms: 0 });
  expect([await keptIds(host), inState(host, 'artifacts').length]).toEqual([[last.id], 2]);
  const { occurrence, definition } = await host.client.mutate('schedules.run', { definition_id: 'nightly' });
  expect((await host.wait(occurrence.id)).occurrence.state).toBe('succeeded');
  await host.client.query('sessions.inspect', { session_id: definition.session_id });

  await host.client.mutate('schedules.cancel', { definition_id: 'nightly' });
  expect((await prune(host, { max_age_ms: 0, dry_run: true })).artifacts.count).toBe(3);
  await prune(host, { max_age_ms: 0 });
  expect(inState(host, 'artifacts')).toEqual([]);
  expect((await host.client.query('schedules.list', {})).items).toEqual([]);
});
