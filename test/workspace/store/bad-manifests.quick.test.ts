import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Artifact } from '../../../dist/workspace/artifacts.js';
import { exportArtifact } from '../../../dist/workspace/store/export.js';
import { Packs } from '../../../dist/workspace/store/packs.js';
import { weighAdded, weighArtifacts } from '../../../dist/workspace/store/weigh.js';
import { unpackResult } from '../../../dist/workspace/unpack-result.js';
import { emptyStore, fileEntry, pagedManifest, writeManifest, writePack } from '../../../scripts/fuzz/store.mjs';
import { scratchDirectory, writeTree } from '../../support/files.ts';

const file = fileEntry('file', 'content');

/** An artifact whose digest matches its entries, whatever they are. */
function stored(entries, fields = {}) {
  const paths = emptyStore(scratchDirectory());
  const { manifest, pages } = pagedManifest(entries);
  writePack(paths, ['content', ...pages]);
  writeManifest(paths, manifest.digest, JSON.stringify({ ...manifest, ...fields }));
  Packs.ofState(paths).refresh();
  return { paths, digest: manifest.digest };
}

test.for([
  ['../x', '\udc2e\udc2e\udc2fx'],
  ['a', '\udc61'],
  ['é', '\udcc3\udca9'],
])('a name that spells %s in lone surrogates is refused, and nothing is written', ([, path]) => {
  const { paths, digest } = stored([{ ...file, path }]);
  const top = writeTree(scratchDirectory(), { 'target/kept': '' });
  expect(() => unpackResult({ paths }, { capture: digest, destination: `${top}/target` })).toThrow('impossible entry');
  expect(readdirSync(top, { recursive: true })).toEqual(['target', 'target/kept']);
});

test('a name that is not UTF-8 is read, also in a directory whose name is', () => {
  const directory = { path: 'é', type: 'directory', mode: 0o755, size: 0, mtime_ms: 0 };
  const { paths, digest } = stored([directory, { ...file, path: 'é/\udcc3\udca9\udcff' }]);
  expect(new Artifact(paths, digest).manifest.entries).toHaveLength(2);
});

test.for([
  { mode: '420' },
  { mode: 1e300 },
  { size: '7' },
  { type: 'pipe' },
  { type: 'directory' },
  { type: 'symlink', size: 0, sha256: undefined, target: 'a\0' },
  { sha256: 7 },
])('an entry with %j is refused, and does not keep the store from being weighed', (fields) => {
  const { paths, digest } = stored([{ ...file, ...fields }]);
  expect(() => new Artifact(paths, digest)).toThrow(/is damaged: .*(impossible entry|no list of entries)/);
  expect(weighArtifacts({ paths }, { digests: [digest] })[0]).toBeGreaterThan(0);
});

test.for([{ tracked_ignored: '7' }, { tracked_ignored: null }, { deleted: [7] }])('%j is refused', (fields) => {
  const { paths, digest } = stored([file], fields);
  expect(() => new Artifact(paths, digest)).toThrow('a damaged list of paths');
});

test('a damaged count of added bytes counts as none', () => {
  const weights = [0, 'x', undefined].map((added_bytes) => {
    const { paths, digest } = stored([file], { added_bytes });
    return weighAdded({ paths }, { files: [], digests: [digest] });
  });
  expect(weights.every(Number.isInteger)).toBe(true);
});

test.for([3, 9])('a file of 7 bytes that is listed with %i is not exported', (size) => {
  const { paths, digest } = stored([{ ...file, size }]);
  expect(() => exportArtifact(paths, digest, () => {})).toThrow('another size');
});

test.for([1e13 + 1, 1e300])('a file whose time is %d is exported all the same', (mtime_ms) => {
  const { paths, digest } = stored([{ ...file, mtime_ms }]);
  expect(exportArtifact(paths, digest, () => {}).entries).toBe(1);
});
