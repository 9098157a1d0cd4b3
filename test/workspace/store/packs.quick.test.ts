import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ArtifactChecker } from '../../../dist/upkeep/backup/copy-artifacts.js';
import { Artifact } from '../../../dist/workspace/artifacts.js';
import { Captured } from '../../../dist/workspace/captured.js';
import { artifactDirectory } from '../../../dist/workspace/store/layout.js';
import { Packs } from '../../../dist/workspace/store/packs.js';
import { paginate } from '../../../dist/workspace/store/pages.js';
import { sweepPacks } from '../../../dist/workspace/store/sweep.js';
import { planSweep } from '../../../dist/workspace/store/sweep-plan.js';
import { weighArtifacts } from '../../../dist/workspace/store/weigh.js';
import { scratchDirectory, writeTree } from '../../support/files.ts';
import { openStore, packedBytes, packsOf, spoil } from '../../support/store.ts';

const manyFiles = (count, content) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`d${index % 7}/f${index}`, content(index)]));
const sourceOf = (files) => writeTree(scratchDirectory(), files);
const drop = (paths, { digest }) => fs.rmSync(artifactDirectory(paths, digest), { recursive: true });
const isSound = (paths, { digest, times }) =>
  new ArtifactChecker(paths, { marksDamage: true }).isSound(times ?? digest);
/** A file's hash is cached only once the clock has moved past its last change. */
const letFilesAge = () => delay(40);

test('a capture writes only the contents that the store lacks, whichever source brought them', async () => {
  const { paths, capture, context } = openStore();
  const files = { ...manyFiles(600, () => randomBytes(8000)), large: randomBytes(3_000_000) };
  const source = sourceOf(files);
  const first = await capture(source);
  const whole = packedBytes(paths.state);
  writeTree(source, { 'd0/f0': 'edited' });
  const second = await capture(source);
  const third = await capture(sourceOf({ renamed: files.large, twin: files.large }));
  expect(packedBytes(paths.state) - whole).toBeLessThan(whole / 100);
  expect([first, second, third].map((each) => isSound(paths, each))).toEqual([true, true, true]);
  const [newest, older] = weighArtifacts(context, { digests: [second.digest, first.digest] });
  expect(newest).toBeGreaterThan(7_800_000);
  expect(older).toBeLessThan(newest / 100);
});

test('an entry that is added or removed changes at most two pages', () => {
  const entries = Array.from({ length: 3000 }, (_, index) => ({ path: `p/${1e5 + index}`, type: 'directory' }));
  const before = new Set(paginate(entries).map(({ hash }) => hash));
  expect(before.size).toBeGreaterThan(10);
  const property = fc.property(fc.nat(entries.length - 1), (at) => {
    expect(paginate(entries.toSpliced(at, 1)).filter(({ hash }) => !before.has(hash)).length).toBeLessThanOrEqual(2);
  });
  fc.assert(property, { seed: 13, numRuns: 30 });
});

test('a file that is not read again still counts as naming the source, and is searched for a new secret', async () => {
  const { paths, capture } = openStore();
  const source = sourceOf({ ...manyFiles(80, String), key: 'hunter2-token' });
  writeTree(source, { 'env/pyvenv.cfg': source });
  await letFilesAge();
  await capture(source, { secrets: { OTHER: 'something else' } });
  writeTree(source, { 'd0/f0': 'edited' });
  expect(new Captured(paths, await capture(source)).mentions.text).toEqual(['env/pyvenv.cfg']);
  await expect(capture(source, { secrets: { TOKEN: 'hunter2-token' } })).rejects.toThrow(/key holds .* TOKEN/);
});

test.for([
  ['a changed byte', (state) => spoil(state, 'precious')],
  ['a changed page', (state) => spoil(state, '"unique"')],
  ['a lost end', (_state, pack) => fs.truncateSync(pack, 600)],
  ['a lost pack', (_state, pack) => fs.rmSync(pack)],
])('%s harms only what needs that pack, through a sweep, and a capture repairs it', async ([, harm]) => {
  const { paths, capture, context } = openStore();
  const source = sourceOf({ ...manyFiles(80, String), unique: 'precious' });
  await letFilesAge();
  const harmed = await capture(source);
  const [pack] = packsOf(paths.state);
  const other = await capture(sourceOf({ other: 'other' }));
  harm(paths.state, pack);
  expect([isSound(paths, harmed), isSound(paths, other)]).toEqual([false, true]);
  sweepPacks(context, {});
  expect((await capture(source)).digest).toBe(harmed.digest);
  sweepPacks(context, {});
  expect([isSound(paths, harmed), isSound(paths, other)]).toEqual([true, true]);
  expect(packsOf(paths.state).filter((path) => path.includes('retired'))).toEqual([]);
});

test('a large content is read from its sound copy, with nothing of the damaged one', async () => {
  const { paths, capture } = openStore();
  const large = Buffer.concat([randomBytes(2_000_000), Buffer.from('precious')]);
  const { digest } = await capture(sourceOf({ large }));
  const [pack] = packsOf(paths.state);
  const sound = fs.readFileSync(pack);
  spoil(paths.state, 'precious');
  fs.writeFileSync(join(paths.packs, 'pack_000000000000.retired.tar'), sound);
  const artifact = new Artifact(paths, digest, new Packs(paths.packs).refresh());
  expect(artifact.read(artifact.manifest.entries[0]).equals(large)).toBe(true);
});

test('a sweep rewrites a mostly dead pack as it foretold, under a reader that has it open', async () => {
  const { paths, capture, context } = openStore();
  const source = sourceOf({ kept: 'kept', dead: randomBytes(500_000) });
  const first = await capture(source);
  fs.rmSync(join(source, 'dead'));
  const reader = new Artifact(paths, (await capture(source)).digest, new Packs(paths.packs).refresh());
  const foretold = sweepPacks(context, { without: [first.digest] });
  drop(paths, first);
  expect(foretold).toBeGreaterThan(500_000);
  expect(sweepPacks(context, {})).toBe(foretold);
  expect(packedBytes(paths.state)).toBeLessThan(10_000);
  expect(String(reader.read(reader.manifest.entries[0]))).toBe('kept');
});

test('a capture that relied on dead contents stores them again if a sweep takes them under it', async () => {
  const { paths, capture, context } = openStore();
  const source = sourceOf({ a: 'was dead' });
  drop(paths, await capture(source));
  writeTree(source, { b: 'new' });
  let freed = 0;
  context.temporary = (path) => {
    context.temporary = (later) => later;
    freed = sweepPacks(context, {});
    return path;
  };
  expect(isSound(paths, await capture(source))).toBe(true);
  expect(freed).toBeGreaterThan(0);
});

test('a sweep keeps a pack that a new manifest has come to need since it judged it', async () => {
  const { paths, capture, context } = openStore();
  const source = sourceOf({ kept: 'kept', dead: randomBytes(100_000) });
  const first = await capture(source);
  fs.rmSync(join(source, 'dead'));
  await capture(source);
  const [directory, away] = [artifactDirectory(paths, first.digest), join(paths.scratch, 'away')];
  fs.renameSync(directory, away);
  const temporary = (path) => {
    fs.renameSync(away, directory);
    return path;
  };
  expect(sweepPacks({ ...context, temporary }, {})).toBe(0);
  expect(isSound(paths, first)).toBe(true);
});

test('whatever is captured and dropped, a sweep leaves the rest sound, and at last nothing', async () => {
  const contents = Array.from({ length: 6 }, (_, index) => randomBytes(index * 9000));
  const tree = fc.dictionary(fc.constantFrom('a', 'b', 'c/d'), fc.constantFrom(...contents));
  const property = fc.asyncProperty(fc.array(fc.tuple(tree, fc.option(fc.nat())), { maxLength: 6 }), async (moves) => {
    const { paths, capture, context } = openStore();
    const kept = new Set();
    for (const [files, dropped] of moves) {
      const { digest, times } = await capture(sourceOf(files));
      kept.add(digest).add(times ?? digest);
      if (dropped !== null) {
        const gone = [...kept][dropped % kept.size];
        drop(paths, { digest: gone });
        kept.delete(gone);
        sweepPacks(context, {});
      }
      expect([...kept].filter((each) => !isSound(paths, { digest: each }))).toEqual([]);
    }
    for (const digest of kept) {
      drop(paths, { digest });
    }
    sweepPacks(context, {});
    expect(packsOf(paths.state)).toEqual([]);
  });
  await fc.assert(property, { seed: 13, numRuns: 15 });
});

test('dead packs go first, half-alive ones stay, and small ones are merged only in a crowd', () => {
  const pack = (bytes, liveBytes, isRetired = false) => ({ bytes, liveBytes, isRetired });
  const [dead, wasteful, healthy, retired] = [pack(9e6, 0), pack(9e6, 4e6), pack(9e6, 5e6), pack(9e6, 9e6, true)];
  expect(planSweep([retired, healthy, wasteful, dead])).toEqual([[dead], [wasteful, retired]]);
  const small = (count) => Array.from({ length: count }, () => pack(4096, 1500));
  expect(planSweep(small(64))).toEqual([]);
  expect(planSweep([healthy, ...small(65)])).toEqual([small(65)]);
  expect(planSweep([pack(9e8, 2e8), pack(9e8, 2e8)])).toHaveLength(2);
});
