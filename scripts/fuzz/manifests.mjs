// Manifests of both versions. A damaged one must be refused, or give the same files. One that was made wrong, with a
// digest to match, must be refused or stay inside the directory that it is unpacked in.

import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { SalError } from '../../dist/base/errors.js';
import { Artifact } from '../../dist/workspace/artifacts.js';
import { Captured } from '../../dist/workspace/captured.js';
import { byPath } from '../../dist/workspace/entries.js';
import { exportArtifact } from '../../dist/workspace/store/export.js';
import { artifactDirectory, tarName } from '../../dist/workspace/store/layout.js';
import { manifestDigest } from '../../dist/workspace/store/manifest.js';
import { Packs } from '../../dist/workspace/store/packs.js';
import { weighAdded, weighArtifacts } from '../../dist/workspace/store/weigh.js';
import { unpackResult } from '../../dist/workspace/unpack-result.js';
import { answerOf } from './answer.mjs';
import { emptyStore, fileEntry, pagedManifest, writeManifest, writePack } from './store.mjs';
import { mistyped, several } from './text.mjs';

const content = 'content';
const junk = [
  undefined,
  null,
  true,
  -1,
  0,
  1.5,
  2 ** 32,
  1e300,
  '',
  'x',
  '7',
  '420',
  'a\0',
  'symlink',
  [],
  [null],
  [7],
  {},
];
/** A lone surrogate stands for its low byte, so the last five spell `..`, `../x`, `a`, `é` and a byte of no alphabet. */
const names = [
  'a',
  'a',
  'é',
  'x',
  '..',
  '.',
  '',
  '\udc2e\udc2e',
  '\udc2e\udc2e\udc2fx',
  '\udc61',
  '\udcc3\udca9',
  '\udcff',
];
/** The target lies so deep that no path made of `names` leaves the fuzzer's own directory. */
const nest = 'n/n/n/n';

const directoryEntry = (path) => ({ path, type: 'directory', mode: 0o755, size: 0, mtime_ms: 1e12 });
const linkEntry = (path, target) => ({ path, type: 'symlink', mode: 0o777, size: 0, mtime_ms: 1e12, target });
const sample = [directoryEntry('a'), fileEntry('a/x', content), linkEntry('link', 'a/x'), fileEntry('é', content)];

function withJunk(random, record, more = []) {
  const key = random.pick([...Object.keys(record), ...more]);
  const isNested = record[key]?.constructor === Object || (record[key]?.length > 0 && Array.isArray(record[key]));
  const value = isNested && random.chance(85) ? withJunk(random, record[key]) : random.pick(junk);
  return Array.isArray(record) ? record.with(key, value) : { ...record, [key]: value };
}

/** Stores an artifact, and returns its manifest. */
function stored(store, version, entries, particulars) {
  const { manifest, pages } = pagedManifest(entries, particulars);
  if (version === 2) {
    writePack(store, [content, ...pages]);
    writeManifest(store, manifest.digest, JSON.stringify(manifest));
    return manifest;
  }
  const whole = {
    version,
    digest: manifestDigest({ ...particulars, entries }),
    ...particulars,
    entries: entries.map((entry) => ({ offset: 0, ...entry })),
  };
  writeManifest(store, whole.digest, JSON.stringify(whole));
  fs.writeFileSync(join(artifactDirectory(store, whole.digest), tarName), content);
  return whole;
}

/** Without times, which no digest covers. */
function describe(path) {
  const stats = fs.lstatSync(path);
  if (stats.isDirectory()) {
    return fs.readdirSync(path).map((name) => [name, describe(join(path, name))]);
  }
  return stats.isFile() ? [stats.mode, fs.readFileSync(path, 'utf8')] : fs.readlinkSync(path);
}

function readEverything(paths, request) {
  Packs.ofState(paths).refresh();
  const digests = [request.capture, request.result].filter(Boolean);
  const weights = [...weighArtifacts({ paths }, { digests }), weighAdded({ paths }, { files: [], digests })];
  assert(weights.every(Number.isFinite), 'It has no weight.');
  for (const digest of digests) {
    new Artifact(paths, digest).check();
    let length = 0;
    exportArtifact(paths, digest, (bytes) => (length += bytes.length));
    assert.equal(length % 512, 0, 'Its tar is out of step.');
  }
  assert(new Captured(paths, { artifact: request.capture, exclude: [] }).ignored);
  try {
    unpackResult({ paths }, request);
  } catch (error) {
    // The system's own refusal, as of a time that it can't store, names its cause too.
    throw error.syscall ? new SalError('damaged', error.message) : error;
  }
}

function tryDamaged(trial, store, destination) {
  const { random } = trial;
  const manifest = stored(store, random.pick([1, 2]), sample, { tracked_ignored: ['a/x'] });
  trial.input = random.chance(50)
    ? JSON.stringify(withJunk(random, manifest, ['base', 'deleted', 'tree']))
    : mistyped(random, JSON.stringify(manifest), [...'0179-e."\\,:[]{}/\0']);
  writeManifest(store, manifest.digest, trial.input);
  const answer = answerOf(() => readEverything(store, { capture: manifest.digest, destination }));
  const file = [0o100644, content];
  if (!answer.refusal) {
    assert.deepEqual(describe(destination), [
      ['a', [['x', file]]],
      ['link', 'a/x'],
      ['é', file],
    ]);
  }
  return answer;
}

function tryMadeWrong(trial, store, destination) {
  const { random } = trial;
  const entryOf = (deepest) => {
    const path = several(random, 1, deepest, () => random.pick(names)).join('/');
    const entry = random.pick([fileEntry(path, content), directoryEntry(path), linkEntry(path, '..')]);
    return random.chance(20) ? { ...withJunk(random, entry), path } : entry;
  };
  const entries = several(random, 1, 2, () => entryOf(1)).sort(byPath);
  const changed = several(random, 0, 2, () => entryOf(2));
  trial.input = { entries, changed };
  const capture = stored(store, random.pick([1, 1, 2]), entries, {}).digest;
  const result = stored(store, random.pick([1, 1, 2]), changed, { base: capture, deleted: [] }).digest;
  return answerOf(() => readEverything(store, { capture, result, destination }));
}

export function prepare(directory) {
  const top = join(directory, 'top');
  const destination = join(top, nest, 'target');
  return (trial) => {
    fs.rmSync(top, { recursive: true, force: true });
    fs.mkdirSync(destination, { recursive: true });
    const { refusal } = trial.random.pick([tryDamaged, tryMadeWrong])(trial, emptyStore(directory), destination);
    fs.rmSync(destination, { recursive: true });
    assert.equal(
      fs.readdirSync(top, { recursive: true }).length,
      nest.split('/').length,
      'It wrote outside its target.',
    );
    trial.count(refusal ? 'refused' : 'read');
  };
}
