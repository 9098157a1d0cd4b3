// Damaged packs. An artifact must be refused, or give the very bytes that it gave before. With a sound copy of the pack
// beside the damaged one, it must give them.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { exportArtifact } from '../../dist/workspace/store/export.js';
import { PackIndex } from '../../dist/workspace/store/pack-index.js';
import { answerOf } from './answer.mjs';
import { emptyStore, fileEntry, pagedManifest, writeManifest, writePack } from './store.mjs';
import { several } from './text.mjs';

/** The index, and the two empty blocks that end a tar. */
const tailBytes = 3 * 512;

function exported(store, digest) {
  const hash = createHash('sha256');
  exportArtifact(store, digest, (bytes) => hash.update(bytes));
  return hash.digest('hex');
}

function sampleOf(directory, sizes) {
  const store = emptyStore(fs.mkdtempSync(join(directory, 'store')));
  const contents = sizes.map((size) => Buffer.alloc(size, `${size} bytes`));
  const { manifest, pages } = pagedManifest(contents.map((content, index) => fileEntry(`f${index}`, content)));
  writePack(store, [...contents, ...pages]);
  writeManifest(store, manifest.digest, JSON.stringify(manifest));
  const pack = join(store.packs, fs.readdirSync(store.packs)[0]);
  const descriptor = fs.openSync(pack);
  const index = PackIndex.read(descriptor);
  fs.closeSync(descriptor);
  return { store, manifest, pack, index, sound: fs.readFileSync(pack), wanted: exported(store, manifest.digest) };
}

function harmsOf(random, index) {
  const placeIn = ({ length }) =>
    Math.max(0, length - 1 - random.below(random.pick([length + 1, tailBytes, 1024 + 40])));
  const overwritten = (bytes, patch, at = placeIn(bytes)) => {
    const copy = Buffer.from(bytes);
    patch.copy(copy, at);
    return copy;
  };
  return {
    byte: (bytes) => overwritten(bytes, Buffer.of(random.below(256))),
    run: (bytes) => overwritten(bytes, Buffer.alloc(random.pick([6, 512, 4096]), random.pick([0, 255]))),
    misplaced: (bytes) => overwritten(bytes, bytes.subarray(placeIn(bytes)).subarray(0, 512)),
    cut: (bytes) => bytes.subarray(0, placeIn(bytes)),
    shifted: (bytes) => bytes.subarray(random.pick([1, 512])),
    longer: (bytes) => Buffer.concat([bytes, bytes.subarray(placeIn(bytes))]),
    /** An index that passes its own check, and has a wrong span. */
    index(bytes) {
      const spans = Array.from({ length: index.count }, (_, record) => [index.hashAt(record), index.spanAt(record)]);
      random.pick(spans)[1][random.pick(['offset', 'size'])] = random.pick([
        0,
        1,
        512,
        2 ** 20 + 1,
        2 ** 32,
        2 ** 48 - 1,
      ]);
      return overwritten(bytes, PackIndex.encode(new Map(spans)), Math.max(0, bytes.length - tailBytes));
    },
  };
}

export function prepare(directory) {
  const [small, large] = [
    [1, 511, 512, 3000],
    [700, 2 ** 20 + 5000],
  ].map((sizes) => sampleOf(directory, sizes));
  return (trial) => {
    const { random } = trial;
    const { store, manifest, pack, index, sound, wanted } = random.chance(5) ? large : small;
    const harms = harmsOf(random, index);
    const chosen = several(random, 1, 2, () => random.pick(Object.keys(harms)));
    const copy = random.chance(30) && join(store.packs, `pack_${random.pick(['0', 'z']).repeat(12)}.tar`);
    trial.input = { chosen, copy };
    fs.writeFileSync(
      pack,
      chosen.reduce((bytes, name) => harms[name](bytes), sound),
    );
    writeManifest(store, manifest.digest, JSON.stringify(manifest));
    try {
      if (copy) {
        fs.writeFileSync(copy, sound);
      }
      const { value, refusal } = answerOf(() => exported(store, manifest.digest));
      assert(refusal ? refusal.code === 'damaged' && !copy : value === wanted, refusal ?? 'It gave other bytes.');
      trial.count(refusal ? 'refused' : 'read');
    } finally {
      if (copy) {
        fs.rmSync(copy);
      }
    }
  };
}
