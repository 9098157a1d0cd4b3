import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { publish, removeTree, syncPath } from '../storage/durable.js';
import { artifactDirectory, hasArtifact, type Manifest, manifestDigest, manifestName, tarName } from './artifacts.js';
import type { FileContext } from './context.js';
import { type Entry, totalBytes } from './entries.js';
import { readSteadily } from './read-steadily.js';
import type { ScannedEntry } from './scan.js';
import { TarWriter } from './tar-writer.js';

/** Sees every entry that is stored, and every byte of a file. A file that changed as it was read begins again. */
export interface Inspector {
  begin(entry: Entry): void;
  inspect(piece: Buffer): void;
}

type Particulars = Pick<Manifest, 'base' | 'deleted' | 'tracked_ignored'>;

/** Whether the artifact is stored and its name is durable, so that a record may refer to it. */
export function reuseArtifact({ paths }: FileContext, digest: string): boolean {
  if (!hasArtifact(paths, digest)) {
    return false;
  }
  // Whoever stored it may still be between the rename and this sync, or may have died there.
  syncPath(paths.artifacts);
  return true;
}

/** Reads `entries` into a new artifact, setting their hashes, and returns its digest once it is durable. */
export function storeArtifact(
  context: FileContext,
  entries: ScannedEntry[],
  particulars: Particulars,
  inspectors: Inspector[],
): string {
  const aside = context.temporary(join(context.paths.scratch, newId('artifact')));
  mkdirSync(aside, { mode: 0o700 });
  try {
    const stored = writeTar(context, join(aside, tarName), entries, inspectors);
    const digest = manifestDigest({ ...particulars, entries: stored });
    if (!reuseArtifact(context, digest)) {
      const manifest: Manifest = { version: 1, digest, ...particulars, entries: stored };
      writeFileSync(join(aside, manifestName), JSON.stringify(manifest), { mode: 0o600 });
      for (const path of [join(aside, tarName), join(aside, manifestName), aside]) {
        syncPath(path);
      }
      publishArtifact(context, aside, digest);
    }
    return digest;
  } finally {
    removeTree(aside);
  }
}

function publishArtifact(context: FileContext, aside: string, digest: string): void {
  const destination = artifactDirectory(context.paths, digest);
  if (existsSync(destination) && !hasArtifact(context.paths, digest)) {
    const damaged = context.temporary(join(context.paths.scratch, newId('damaged')));
    renameSync(destination, damaged);
    removeTree(damaged);
  }
  try {
    publish(aside, destination);
  } catch (error) {
    // Another thread stored the same tree first.
    if (!['ENOTEMPTY', 'EEXIST'].includes(codeOf(error)) || !reuseArtifact(context, digest)) {
      throw error;
    }
  }
}

function writeTar(context: FileContext, path: string, entries: ScannedEntry[], inspectors: Inspector[]): Entry[] {
  const tar = new TarWriter(path);
  const total = totalBytes(entries);
  try {
    const stored = entries.map((entry) => {
      context.progress('storing', Math.min(tar.position, total), total);
      const offset = writeEntry(tar, entry, inspectors);
      const { type, mode, size, mtime_ms, sha256, target } = entry;
      return { path: entry.path, type, mode, size, mtime_ms, sha256, target, offset };
    });
    tar.finish();
    return stored;
  } finally {
    tar.close();
  }
}

function writeEntry(tar: TarWriter, entry: ScannedEntry, inspectors: Inspector[]): number | undefined {
  const start = tar.position;
  const begin = () => {
    for (const inspector of inspectors) {
      inspector.begin(entry);
    }
    tar.rewind(start);
    tar.header(entry);
  };
  if (entry.type !== 'file') {
    begin();
    return undefined;
  }
  readSteadily(entry, {
    begin,
    write(bytes) {
      for (const inspector of inspectors) {
        inspector.inspect(bytes);
      }
      tar.write(bytes);
    },
  });
  const offset = tar.position - entry.size;
  tar.endEntry();
  return offset;
}
