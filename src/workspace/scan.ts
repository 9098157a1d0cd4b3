import { lstatSync, type Stats } from 'node:fs';
import { codeOf, SalError } from '../base/errors.js';
import { consentRemedy, guardedFolderOf } from '../base/mac-access.js';
import { holdsMounts, mountsIn } from '../storage/mounts.js';
import { byPath, type Entry } from './entries.js';
import { bytesOf, linkTarget, namesIn, onDisk } from './file-names.js';

const pathShown = 200;

export interface ScannedEntry extends Entry {
  /** Where it is read from. */
  location: string;
  /** Changes whenever the file does. */
  stamp: string;
  ctimeMs: number;
  /** Stored in place of the file's own bytes. */
  content?: Buffer;
}

export interface ScanHooks {
  /** Called before the entries of a directory are visited. The top has the path ''. */
  enter?(directory: { path: string; location: string }, names: string[]): void;
  /** Returns false to leave out an entry, and all that it holds. */
  visit?(entry: ScannedEntry): boolean;
  /** Called for a socket, FIFO or device, which is always left out. */
  special?(path: string): void;
  /** Locations that are left out without being touched. */
  avoid?: Buffer[];
}

export function stampOf(stats: Stats): string {
  return `${stats.size} ${stats.mtimeMs} ${stats.ctimeMs} ${stats.ino}`;
}

/** Undefined if nothing is there; null for a special file. */
export function scanEntry(path: string, location: string): ScannedEntry | null | undefined {
  const stats = lstatSync(onDisk(location), { throwIfNoEntry: false });
  if (!stats) {
    return undefined;
  }
  const type = stats.isFile() ? 'file' : stats.isDirectory() ? 'directory' : stats.isSymbolicLink() ? 'symlink' : null;
  if (!type) {
    return null;
  }
  return {
    path,
    type,
    // A link's mode means nothing, and differs between platforms.
    mode: type === 'symlink' ? 0o777 : stats.mode & 0o7777,
    size: type === 'file' ? stats.size : 0,
    mtime_ms: stats.mtimeMs,
    sha256: undefined,
    target: type === 'symlink' ? linkTarget(location) : undefined,
    location,
    stamp: stampOf(stats),
    ctimeMs: stats.ctimeMs,
  };
}

/** Lists a tree in path order, without reading its files or following its links. `under` goes before each path. */
export function scanTree(top: string, hooks: ScanHooks = {}, under = ''): ScannedEntry[] {
  const entries: ScannedEntry[] = [];
  const directories = [{ path: under, location: top }];
  for (const directory of directories) {
    const names = readable(directory.location, () => namesIn(directory.location));
    hooks.enter?.(directory, names);
    for (const name of names) {
      const path = directory.path === '' ? name : `${directory.path}/${name}`;
      const location = `${directory.location}/${name}`;
      if (hooks.avoid?.some((avoided) => avoided.equals(bytesOf(location)))) {
        continue;
      }
      const entry = readable(location, () => scanEntry(path, location));
      if (entry === null) {
        hooks.special?.(path);
      } else if (entry && (hooks.visit?.(entry) ?? true)) {
        entries.push(entry);
        if (entry.type === 'directory') {
          directories.push(entry);
        }
      }
    }
  }
  return entries.sort(byPath);
}

/** Lists a tree that sal made, without whatever a step has mounted in it. */
export function scanOwnTree(top: string, hooks: ScanHooks = {}): ScannedEntry[] {
  const mounts = mountsIn(top);
  if (mounts.some((mount) => String(mount) === top)) {
    throw holdsMounts(top, mounts);
  }
  return scanTree(top, { ...hooks, avoid: mounts });
}

/** A path went away, or became something else, between being listed and being read. */
export class Unsteady extends SalError {
  constructor(location: string) {
    const hint = 'Stop what is writing it, or leave it out with `workspace.exclude` or .salignore.';
    super('conflict', `${JSON.stringify(location)} keeps changing while it is read.`, hint, { unsteady: true });
  }
}

/** Turns a failure to read `location` into an error that names it. It is never taken for a failure of storage. */
export function readable<T>(location: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const code = codeOf(error);
    if (['ENOENT', 'ENOTDIR', 'ELOOP', 'EINVAL'].includes(code)) {
      throw new Unsteady(location);
    }
    if (code === 'ENAMETOOLONG') {
      const start = JSON.stringify(`${location.slice(0, pathShown)}…`);
      const message = `Directories are nested too deep: the path ${start} is longer than this system can open.`;
      throw new SalError('invalid_input', message, 'Remove them, or leave them out with .salignore.');
    }
    if (/^E[A-Z]+$/.test(code)) {
      const guarded = code === 'EPERM' && guardedFolderOf(location);
      const hint = guarded
        ? `macOS guards that folder. ${consentRemedy(guarded)}`
        : 'Make it readable, or leave it out with `workspace.exclude` or .salignore.';
      throw new SalError('invalid_input', `Can't read ${JSON.stringify(location)}: ${code}.`, hint);
    }
    throw error;
  }
}
