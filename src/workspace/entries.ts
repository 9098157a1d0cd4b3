import { sha256 } from '../base/digest.js';
import { bytesOf } from './file-names.js';

export interface Entry {
  /** Relative to the top of the tree, with `/` between names. */
  path: string;
  type: 'file' | 'directory' | 'symlink';
  mode: number;
  size: number;
  mtime_ms: number;
  sha256?: string;
  target?: string;
  /** Where a file's bytes begin in the tar of a version 1 artifact. */
  offset?: number;
}

export interface Change<After extends Entry = Entry> {
  path: string;
  before?: Entry;
  after?: After;
}

/** Puts a directory before what it holds. */
export function byPath(left: { path: string }, right: { path: string }): number {
  return left.path < right.path ? -1 : 1;
}

/** All that makes two entries at one path the same. */
export function contentOf(entry: Entry): string {
  return `${entry.type} ${entry.mode} ${entry.sha256 ?? entry.target ?? ''}`;
}

/** `entries` are in path order. */
export function treeDigest(entries: Entry[]): string {
  const lines = entries.map((entry) => `${entry.path}\0${contentOf(entry)}\0`);
  return `v1:${sha256(bytesOf(lines.join('')))}`;
}

/** Leaves out git's index, which a mere `git status` in the root rewrites. */
export function rootDigest(entries: Entry[]): string {
  return treeDigest(entries.filter((entry) => entry.path !== '.git/index'));
}

export function indexByPath<E extends Entry>(entries: E[]): Map<string, E> {
  return new Map(entries.map((entry) => [entry.path, entry]));
}

/** The files and links that differ. As in git, a directory is no change in itself. */
export function changesBetween<After extends Entry>(before: Entry[], after: After[]): Change<After>[] {
  const remaining = indexByPath(before.filter((entry) => entry.type !== 'directory'));
  const changes: Change<After>[] = [];
  for (const entry of after.filter(({ type }) => type !== 'directory')) {
    const earlier = remaining.get(entry.path);
    remaining.delete(entry.path);
    if (!earlier || contentOf(earlier) !== contentOf(entry)) {
      changes.push({ path: entry.path, before: earlier, after: entry });
    }
  }
  const deletions = Array.from(remaining.values(), (entry) => ({ path: entry.path, before: entry }));
  return [...changes, ...deletions].sort(byPath);
}

export function totalBytes(entries: { size: number }[]): number {
  return entries.reduce((sum, entry) => sum + entry.size, 0);
}
