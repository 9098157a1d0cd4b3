import * as fs from 'node:fs';
import { writeFully } from '../storage/durable.js';
import type { Artifact } from './artifacts.js';
import type { Entry } from './entries.js';
import { onDisk, parentOf } from './file-names.js';

/** Creates a file or link from an artifact at `location`, where nothing may be yet. Returns a file's new status. */
export function unpackEntry(artifact: Pick<Artifact, 'copy'>, entry: Entry, location: string): fs.Stats | undefined {
  const mtime = secondsOf(entry);
  if (entry.type === 'symlink') {
    fs.symlinkSync(onDisk(entry.target ?? ''), onDisk(location));
    fs.lutimesSync(onDisk(location), mtime, mtime);
    return undefined;
  }
  const descriptor = fs.openSync(onDisk(location), 'wx', entry.mode);
  try {
    artifact.copy(entry, (bytes) => writeFully(descriptor, bytes));
    fs.futimesSync(descriptor, mtime, mtime);
    const stats = fs.fstatSync(descriptor);
    if ((stats.mode & 0o7777) === entry.mode) {
      return stats;
    }
    fs.fchmodSync(descriptor, entry.mode);
    return fs.fstatSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Creates any entry at its own path under `top`, with the directories above it. */
export function unpackUnder(top: string, artifact: Artifact, entry: Entry): void {
  const isDirectory = entry.type === 'directory';
  fs.mkdirSync(onDisk(`${top}/${isDirectory ? entry.path : parentOf(entry.path)}`), { recursive: true });
  if (!isDirectory) {
    unpackEntry(artifact, entry, `${top}/${entry.path}`);
  }
}

/** As text, because Node takes a negative number of seconds for the present. */
export function secondsOf(entry: Entry): string {
  // Half a microsecond keeps the truncation in libuv from landing on the microsecond before.
  return String(entry.mtime_ms / 1000 + 5e-7);
}
