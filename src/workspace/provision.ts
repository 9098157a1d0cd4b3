import * as fs from 'node:fs';
import { join } from 'node:path';
import { crashPoint } from '../base/crash-points.js';
import { SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { publish, removeTree, syncAll, syncPath } from '../storage/durable.js';
import { Artifact } from './artifacts.js';
import type { FileContext } from './context.js';
import { rootDigest, totalBytes } from './entries.js';
import { onDisk } from './file-names.js';
import { HashCache } from './hash-cache.js';
import { stampOf } from './scan.js';
import { scanRoot } from './scan-root.js';
import { requireSpace } from './size-budget.js';
import { secondsOf, unpackEntry } from './unpack.js';

/** A complete, synced copy of a capture that has no name as a root yet. */
export interface StagedRoot {
  directory: string;
  digest: string;
}

/** Makes `root` a durable copy of a capture, and returns its digest. A root that exists is only verified. */
export function provision(
  context: FileContext,
  request: { artifact: string; root: string; staged?: StagedRoot },
): string {
  const { artifact, root } = request;
  if (fs.lstatSync(root, { throwIfNoEntry: false })) {
    if (request.staged) {
      removeTree(request.staged.directory);
    }
    return verifyExisting(context, artifact, root);
  }
  const staged = request.staged ?? stageRoot(context, { artifact });
  crashPoint('root-staged');
  try {
    context.finishRegardless();
    publish(staged.directory, root);
  } catch (error) {
    removeTree(staged.directory);
    throw error;
  }
  crashPoint('root-published');
  return staged.digest;
}

export function stageRoot(context: FileContext, { artifact: digest }: { artifact: string }): StagedRoot {
  const artifact = new Artifact(context.paths, digest);
  const { entries } = artifact.manifest;
  requireSpace(context.paths.state, entries, 1);
  const directory = context.temporary(join(context.paths.scratch, newId('root')));
  fs.mkdirSync(directory, { mode: 0o700 });
  try {
    unpackTree(context, artifact, directory);
    const written = entries.filter(({ type }) => type !== 'symlink').map(({ path }) => onDisk(`${directory}/${path}`));
    context.progress('syncing', 0, null);
    syncAll(directory, [...written, directory]);
  } catch (error) {
    removeTree(directory);
    throw error;
  }
  return { directory, digest: rootDigest(entries) };
}

function unpackTree(context: FileContext, artifact: Artifact, top: string): void {
  const { entries } = artifact.manifest;
  const total = totalBytes(entries);
  const hashed = [];
  let done = 0;
  for (const entry of entries) {
    context.progress('provisioning', done, total);
    done += entry.size;
    if (entry.type === 'directory') {
      fs.mkdirSync(onDisk(`${top}/${entry.path}`), 0o700);
      continue;
    }
    const stats = unpackEntry(artifact, entry, `${top}/${entry.path}`);
    if (stats) {
      hashed.push({ stamp: stampOf(stats), ctimeMs: stats.ctimeMs, sha256: entry.sha256, size: entry.size });
    }
  }
  // Last, and innermost first: a directory may be read-only, and each new entry in it moves its mtime.
  for (const entry of entries.filter(({ type }) => type === 'directory').reverse()) {
    fs.utimesSync(onDisk(`${top}/${entry.path}`), secondsOf(entry), secondsOf(entry));
    fs.chmodSync(onDisk(`${top}/${entry.path}`), entry.mode);
  }
  new HashCache(context.paths, top).save(hashed, Date.now());
}

function verifyExisting(context: FileContext, artifact: string, root: string): string {
  const expected = rootDigest(new Artifact(context.paths, artifact).manifest.entries);
  const isDirectory = fs.lstatSync(root).isDirectory();
  if (!isDirectory || rootDigest(scanRoot(context, root, { changedSince: 0, isSensitive: () => true })) !== expected) {
    const message = `${root} exists and is not a copy of the capture. It was left untouched.`;
    throw new SalError('conflict', message, 'Move it away.');
  }
  syncPath(context.paths.roots);
  return expected;
}
