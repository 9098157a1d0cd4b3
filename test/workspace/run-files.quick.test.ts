import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { sha256 } from '../../dist/base/digest.js';
import { limits } from '../../dist/base/limits.js';
import { leftInScratch } from '../../dist/storage/scratch.js';
import { findDeliverables } from '../../dist/workspace/deliverables.js';
import { readStoredFile } from '../../dist/workspace/kept/run-files.js';
import { scratchDirectory, writeTree } from '../support/files.ts';
import { openStore } from '../support/store.ts';

test('the copy of a file that was only half read is among what the next daemon removes', async () => {
  const { paths, context, capture } = openStore();
  const { artifact } = await capture(writeTree(scratchDirectory(), { large: 'x'.repeat(limits.chunkBytes + 1) }));
  const { spool } = readStoredFile(context, { artifact, path: 'large', offset: 0 });
  expect(leftInScratch(paths)).toEqual([spool]);
});

test('work in a source that holds the state directory delivers nothing from there', () => {
  const { paths, context } = openStore();
  const root = writeTree(dirname(paths.state), { 'state/roots/other/report.md': 'theirs', 'out/a/sum.txt': 'mine' });
  expect(findDeliverables(context, { root, patterns: ['**/report.md', 'out/a/sum.txt'] })).toEqual([
    { path: '**/report.md', sha256: null },
    { path: 'out/a/sum.txt', sha256: sha256('mine') },
  ]);
});
