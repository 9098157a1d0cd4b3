import * as fs from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../dist/base/digest.js';
import { artifactDirectory, storeIn } from '../../dist/workspace/store/layout.js';
import { manifestDigest, manifestPath } from '../../dist/workspace/store/manifest.js';
import { PackWriter } from '../../dist/workspace/store/pack-writer.js';
import { paginate } from '../../dist/workspace/store/pages.js';

export function emptyStore(directory) {
  const store = { ...storeIn(directory), state: directory };
  for (const path of [store.artifacts, store.packs]) {
    fs.rmSync(path, { recursive: true, force: true });
    fs.mkdirSync(path);
  }
  return store;
}

export function fileEntry(path, content) {
  return { path, type: 'file', mode: 0o644, size: Buffer.byteLength(content), mtime_ms: 1e12, sha256: sha256(content) };
}

export function writePack(store, contents) {
  const writer = new PackWriter(() => join(store.state, 'aside'));
  for (const content of contents) {
    writer.add(sha256(content), Buffer.from(content));
  }
  writer.seal();
  writer.moveInto(store.packs);
  writer.close();
}

/** A manifest of version 2, and the pages that a pack must hold for it. */
export function pagedManifest(entries, particulars = {}) {
  const pages = paginate(entries);
  const digest = manifestDigest({ ...particulars, entries });
  const manifest = { version: 2, digest, ...particulars, pages: pages.map(({ hash }) => hash), added_bytes: 0 };
  return { manifest, pages: pages.map(({ bytes }) => bytes) };
}

let manifestsWritten = 0;

/** The blanks differ each time, because a thread doesn't check again a text that it has lately read. */
export function writeManifest(store, digest, text) {
  fs.mkdirSync(artifactDirectory(store, digest), { recursive: true });
  fs.writeFileSync(manifestPath(store, digest), text + ' '.repeat(manifestsWritten++ % 64));
}
