import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startHostOnDisk } from '../../rigs/disk.ts';
import { backUp, restore } from '../../support/backups.ts';
import { describeTree, writeTree } from '../../support/files.ts';
import { startHost } from '../../support/host.ts';
import { exported, packedBytes, packsOf, spoil } from '../../support/store.ts';

const oneStep = (command) => ({ steps: [{ command }] });
const prune = async (host, params) => (await host.client.mutate('storage.prune', params)).prune;

async function outputOfJob(host, job) {
  const { occurrence } = await host.client.mutate('jobs.run', { job_id: job.id, key: 'once', revision: 1 });
  expect((await host.wait(occurrence.id)).occurrence).toMatchObject({ state: 'succeeded' });
  return host.output(occurrence.id);
}

/** Leaves one pack that is mostly dead once history is pruned, and returns an idle job that needs the rest of it. */
async function withMostlyDeadPack(host, keptBytes = 10) {
  const source = host.workspace({ kept: randomBytes(keptBytes), dead: randomBytes(2 * keptBytes + 500_000) });
  await host.run(oneStep('true'), source);
  fs.rmSync(join(source, 'dead'));
  return host.define(oneStep(`cmp kept ${source}/kept`), source);
}

test('each root has the mtimes of its own capture, through a prune and a restore', async () => {
  const host = await startHost();
  const source = host.workspace({ input: 'same', output: 'made' });
  const plan = oneStep('if [ input -nt output ]; then echo stale; else echo fresh; fi');
  fs.utimesSync(join(source, 'input'), 1000, 1000);
  fs.utimesSync(join(source, 'output'), 2000, 2000);
  const before = await host.define(plan, source);
  fs.utimesSync(join(source, 'input'), 3000, 3000);
  const after = await host.define(plan, source);
  const digestOf = async ({ id }) =>
    (await host.client.query('jobs.inspect', { job_id: id })).binding.workspace.tree_digest;
  expect(await digestOf(after)).toBe(await digestOf(before));
  expect((await prune(host, { max_count: 0 })).artifacts.count).toBe(0);

  await restore(host, await backUp(host), () => {
    for (const name of ['artifacts', 'packs']) {
      fs.rmSync(join(host.state, name), { recursive: true });
    }
  });
  expect([await outputOfJob(host, after), await outputOfJob(host, before)]).toEqual(['stale\n', 'fresh\n']);
  expect((await prune(host, { max_count: 0 })).artifacts.count).toBe(2);
});

test('the size limit counts what runs share once, and a backup takes only what is needed', async () => {
  const host = await startHost({ settings: { retention: { maxBytes: 1_500_000 } } });
  const source = host.workspace({ shared: randomBytes(1_000_000), early: 'only in the first' });
  for (let count = 0; count < 4; count++) {
    await host.run(oneStep('true'), source);
    writeTree(source, { early: `${count}` });
  }
  expect((await prune(host, {})).occurrences.count).toBe(0);
  expect((await prune(host, { max_count: 3 })).occurrences.count).toBe(1);
  const { path, artifacts } = await backUp(host);
  expect(artifacts).toBe(3);
  expect(packedBytes(path)).toBeLessThan(1_100_000);
  expect(fs.readFileSync(packsOf(path)[0]).includes('only in the first')).toBe(false);
});

test('a result is exported as its changed files, and bad requests are refused', async () => {
  const host = await startHost();
  const { occurrence } = await host.run(oneStep('mkdir new; echo made > new/b.txt; rm a.txt'));
  const { artifact } = occurrence.result;
  expect(Object.keys(describeTree(exported(host, artifact)))).toEqual(['new', 'new/b.txt']);
  expect((await host.sal('artifacts', 'export', artifact)).stderr).toContain('deletes 1 path');
  const refused = await host.sal('artifacts', 'export', '../ledger.db');
  expect(refused).toMatchObject({ exitCode: 2, stdout: '' });
  expect(refused.stderr).toContain('`occurrence.result.artifact` in `sal status RUN --json`');
  expect(await host.sal('artifacts', 'export', '0'.repeat(64))).toMatchObject({ exitCode: 5, stdout: '' });
  spoil(host.state, 'made\n');
  expect(await host.sal('artifacts', 'export', artifact)).toMatchObject({ exitCode: 2 });
});

test.for(['pack-staged', 'pack-published', 'packs-retired'])(
  'a crash at %s, while a pack is rewritten, loses nothing, and the next pass finishes',
  async (point) => {
    const host = await startHost();
    const job = await withMostlyDeadPack(host);
    const { pid } = await host.daemon();
    host.crashAt(point);
    await expect(prune(host, { max_count: 0 })).rejects.toMatchObject({ code: 'acceptance_unknown' });
    await host.replacementOf(pid);
    await prune(host, {});
    expect(packedBytes(host.state)).toBeLessThan(20_000);
    await outputOfJob(host, job);
  },
);

test('with no room to rewrite a pack, pruning leaves it whole, and a power cut after the rewrite loses nothing', async (context) => {
  const host = await startHostOnDisk(context, { megabytes: 64 });
  const job = await withMostlyDeadPack(host, 1_000_000);
  const bytes = () => packedBytes(host.disk.reach(host.state));
  host.disk.fill();
  await prune(host, { max_count: 0 });
  expect(bytes()).toBeGreaterThan(3_000_000);
  host.disk.free();
  await prune(host, {});
  await host.powerCycle();
  await prune(host, {});
  expect(bytes()).toBeLessThan(1_100_000);
  await outputOfJob(host, job);
});
