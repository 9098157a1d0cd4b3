import { lstatSync } from 'node:fs';
import { removeFile } from '../storage/removal.js';
import { Captured, type Origin } from './captured.js';
import type { FileContext } from './context.js';
import { indexByPath, totalBytes } from './entries.js';
import { onDisk } from './file-names.js';
import { isGitData } from './ignore-rules.js';
import { type Layer, Layered } from './layers.js';
import { type ScannedEntry, scanOwnTree } from './scan.js';
import { unpackEntry } from './unpack.js';

export interface WrittenRequest {
  roots: string[];
  /** What each root was given. A source that a run works in has none. */
  origin?: Origin;
  layers?: Layer[];
  attemptStartedAt: number;
  runStartedAt: number;
}

const blockBytes = 4096;
const shareFreed = 0.9;

/** The disk that an attempt has taken in some roots. */
export function measureWritten(context: FileContext, request: WrittenRequest): number {
  return totalBytes(writtenFiles(context, request).files);
}

/**
 * Undoes the largest of an attempt's writes, until most of their room is free again. A file that the root was given is
 * put back as it was, so that no result can take it from the source. Returns their paths, largest first.
 */
export function undoWritten(context: FileContext, request: WrittenRequest): string[] {
  const { given, files } = writtenFiles(context, request);
  const undoable = files.filter(({ path }) => given && (!isGitData(path) || path.includes('/tmp_')));
  const undone: string[] = [];
  let owed = totalBytes(undoable) * shareFreed;
  for (const { root, path, location, size, original } of undoable.sort((left, right) => right.size - left.size)) {
    if (owed <= 0) {
      break;
    }
    removeFile(onDisk(location));
    if (given && original && original.type !== 'directory') {
      unpackEntry(given.artifactOf(original), original, location);
      given.relocate(root, root, (entry) => entry.path === path);
    }
    undone.push(path);
    owed -= size;
  }
  return undone;
}

/** The `size` of each is its growth. A new empty file counts as a block, because inodes run out too. */
function writtenFiles({ paths }: FileContext, request: WrittenRequest) {
  const given = request.origin && new Layered(new Captured(paths, request.origin), request.layers);
  const originals = indexByPath(given?.entries ?? []);
  const isWritten = ({ type, ctimeMs, mtime_ms }: ScannedEntry) =>
    type === 'file' && (given ? ctimeMs : mtime_ms) >= request.attemptStartedAt;
  const writtenIn = (root: string) => {
    const entries = scanOwnTree(root, { visit: ({ location }) => location !== paths.state });
    const lacksOriginals = entries.filter(({ path }) => originals.has(path)).length < originals.size;
    return entries.filter(isWritten).map(({ path, location }) => {
      const { blocks = 0, birthtimeMs = 0 } = lstatSync(onDisk(location), { throwIfNoEntry: false }) ?? {};
      const original = originals.get(path);
      // A file that is older than the run is one that it was given, under a new name.
      const isMoved = !original && lacksOriginals && birthtimeMs < request.runStartedAt;
      const size = original ? blocks * 512 - original.size - blockBytes : Math.max(blocks * 512, blockBytes);
      return { root, path, location, original, size: isMoved ? 0 : size };
    });
  };
  const roots = request.roots.filter((root) => lstatSync(root, { throwIfNoEntry: false })?.isDirectory());
  return { given, files: roots.flatMap(writtenIn).filter(({ size }) => size > 0) };
}
