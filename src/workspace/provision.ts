import * as fs from 'node:fs';
import { join } from 'node:path';
import { crashPoint } from '../base/crash-points.js';
import { SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { publish, removeTree, syncAll, syncPath } from '../storage/durable.js';
import { Artifact } from './artifacts.js';
import { Captured, type Origin } from './captured.js';
import type { FileContext } from './context.js';
import { type Entry, rootDigest, totalBytes } from './entries.js';
import { onDisk } from './file-names.js';
import { HashCache } from './hash-cache.js';
import { Relocation } from './relocation/relocation.js';
import { stampOf } from './scan.js';
import { scanRoot } from './scan-root.js';
import { requireSpace } from './size-budget.js';
import { secondsOf, unpackEntry } from './unpack.js';

/** A complete, synced copy of a capture that has no name as a root yet. */
export interface StagedRoot {
  directory: string;
  artifact: string;
  digest: string;
}

/** Makes `root` a durable copy of a capture, and returns its digest. A root that exists is only verified. */
export function provision(
  context: FileContext,
  request: { origin: Origin; root: string; staged?: StagedRoot },
): string {
  const { origin, root, staged } = request;
  const captured = new Captured(context.paths, origin);
  try {
    return fs.lstatSync(root, { throwIfNoEntry: false })
      ? verifyExisting(context, captured, root)
      : publishRoot(context, captured, root, staged);
  } finally {
    if (staged) {
      removeTree(staged.directory);
    }
  }
}

function publishRoot(context: FileContext, captured: Captured, root: string, staged?: StagedRoot): string {
  const relocation = new Relocation(captured, root);
  const { directory, digest } =
    staged?.artifact === (captured.origin.times ?? captured.origin.artifact)
      ? relocateStaged(captured, relocation, staged)
      : buildAside(context, captured.artifact, relocation);
  crashPoint('root-staged');
  try {
    context.finishRegardless();
    publish(directory, root);
  } catch (error) {
    removeTree(directory);
    throw error;
  }
  crashPoint('root-published');
  return digest;
}

/** Copies a capture before the name of its root is known. */
export function stageRoot(context: FileContext, { artifact }: { artifact: string }): StagedRoot {
  return buildAside(context, new Artifact(context.paths, artifact));
}

function buildAside(context: FileContext, artifact: Artifact, relocation?: Relocation): StagedRoot {
  const { entries } = artifact.manifest;
  requireSpace(context.paths, entries);
  const directory = context.temporary(join(context.paths.scratch, newId('root')));
  fs.mkdirSync(directory, { mode: 0o700 });
  try {
    unpackTree(context, artifact, directory);
    const digest = digestWith(entries, relocation?.apply(directory));
    const written = entries.filter(({ type }) => type !== 'symlink').map(({ path }) => onDisk(`${directory}/${path}`));
    context.progress('syncing', 0, null);
    syncAll(directory, [...written, directory]);
    return { directory, artifact: artifact.digest, digest };
  } catch (error) {
    removeTree(directory);
    throw error;
  }
}

function relocateStaged(captured: Captured, relocation: Relocation, staged: StagedRoot): StagedRoot {
  const { directory, digest } = staged;
  const hashes = relocation.apply(directory);
  syncAll(
    directory,
    Array.from(hashes.keys(), (path) => onDisk(`${directory}/${path}`)),
  );
  return { ...staged, digest: hashes.size > 0 ? digestWith(captured.entries, hashes) : digest };
}

function digestWith(entries: Entry[], hashes = new Map<string, string>()): string {
  return rootDigest(
    entries.map((entry) => (hashes.has(entry.path) ? { ...entry, sha256: hashes.get(entry.path) } : entry)),
  );
}

export function unpackTree(context: FileContext, artifact: Artifact, top: string): void {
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

function verifyExisting(context: FileContext, captured: Captured, root: string): string {
  const isDirectory = fs.lstatSync(root).isDirectory();
  const entries = isDirectory ? scanRoot(context, root, { changedSince: 0, isSensitive: () => true }) : [];
  const digest = rootDigest(entries);
  new Relocation(captured, root).undo(entries);
  if (!isDirectory || rootDigest(entries) !== rootDigest(captured.entries)) {
    const message = `${root} exists and is not a copy of the capture. It was left untouched.`;
    throw new SalError('conflict', message, 'Move it away.');
  }
  syncPath(context.paths.roots);
  return digest;
}
