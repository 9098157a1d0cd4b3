import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Recent } from '../base/recent.js';
import type { StatePaths } from '../base/state-paths.js';
import { removeFile } from '../storage/removal.js';
import { totalBytes } from './entries.js';
import { stampOf } from './scan.js';

/*
 * Notes about a tree, in `STATE/cache`. Each is named after the inode of the tree's top, which a rename keeps. Losing
 * one costs only time, so it is never synced and its failures are ignored.
 */

const kinds = ['hashes', 'inventory'] as const;

/** Below both of these, reading or writing a tree again is quicker than keeping notes about it. */
const fewFiles = 16;
const fewBytes = 1024 * 1024;

export function isWorthNoting(entries: { size: number }[]): boolean {
  return entries.length > fewFiles || totalBytes(entries) > fewBytes;
}

export function isCacheName(name: string): boolean {
  return kinds.some((kind) => kind === /^\d+-\d+\.(.*)$/.exec(name)?.[1]);
}

export function cachePath(paths: StatePaths, top: string, kind: (typeof kinds)[number]): string {
  const { dev, ino } = statSync(top);
  return join(paths.cache, `${dev}-${ino}.${kind}`);
}

export function readCache<Content>(path: string): Content | undefined {
  try {
    return JSON.parse(readFileSync(path, 'utf8'));
  } catch {
    return undefined;
  }
}

/** The notes that this thread has last read or written, as it uses them. A large tree's take long to parse. */
const opened = new Recent<unknown>(3);

/** What `open` makes of a note. Nobody may change it, because it is kept until the file changes. */
export function openCache<Content, Opened>(path: string, open: (content: Content) => Opened): Opened | undefined {
  const key = keyOf(path);
  const known = opened.get(key) as Opened | undefined;
  const content = known ? undefined : readCache<Content>(path);
  return content ? (opened.set(key, open(content)) as Opened) : known;
}

/** For a note that has just been written. */
export function rememberCache(path: string, value: unknown): void {
  opened.set(keyOf(path), value);
}

function keyOf(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  return `${path} ${stats && stampOf(stats)}`;
}

export function writeCache<Content>(path: string, content: Content): void {
  try {
    writeFileSync(path, JSON.stringify(content), { mode: 0o600 });
  } catch {}
}

export function forgetTree(paths: StatePaths, top: string): void {
  for (const kind of kinds) {
    removeFile(cachePath(paths, top, kind));
  }
}
