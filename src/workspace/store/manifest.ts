import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../base/digest.js';
import { codeOf } from '../../base/errors.js';
import { type Entry, treeDigest } from '../entries.js';
import { ancestorsOf, isPlainPath, parentOf } from '../file-names.js';
import { artifactDirectory, manifestName, type Store } from './layout.js';

export interface Particulars {
  /** Files that git tracks although an ignore rule matches them. */
  tracked_ignored?: string[];
  base?: string;
  deleted?: string[];
}

/** A capture lists a whole tree. A result lists the files that differ from its `base`, and what was `deleted`. */
export interface Manifest extends Particulars {
  digest: string;
  entries: Entry[];
}

export interface PagedManifest extends Particulars {
  version: 2;
  digest: string;
  /** Set in a later capture of a stored tree whose mtimes differ. It is the tree's digest, which covers no times. */
  tree?: string;
  pages: string[];
  /** What storing it added to the packs. */
  added_bytes: number;
}

export type StoredManifest = PagedManifest | (Manifest & { version: 1 });

export function manifestDigest({ entries, base, deleted }: Omit<Manifest, 'digest'>): string {
  const tree = treeDigest(entries);
  return base === undefined ? tree : `v1:${sha256(JSON.stringify([base, tree, deleted]))}`;
}

/** The name of a capture that has a stored tree's contents, and times of its own. */
export function timesDigest(tree: string, pages: string[]): string {
  return `v1:${sha256(JSON.stringify(['times', tree, pages]))}`;
}

export function manifestPath(store: Store, digest: string): string {
  return join(artifactDirectory(store, digest), manifestName);
}

export function parseManifest(text: string): StoredManifest {
  const stored = JSON.parse(text);
  if (stored?.version !== 1 && stored?.version !== 2) {
    throw new SyntaxError(`its format, ${stored?.version}, is unknown to this build`);
  }
  const isHash = (page: unknown) => typeof page === 'string' && page.length === 64;
  if (stored.version === 2 && !(Array.isArray(stored.pages) && stored.pages.every(isHash))) {
    throw new SyntaxError('its manifest has no list of pages');
  }
  if (stored.version === 1 && !Array.isArray(stored.entries)) {
    throw new SyntaxError('its manifest has no list of entries');
  }
  const isPathList = (paths: unknown = []) => Array.isArray(paths) && paths.every((path) => typeof path === 'string');
  if (![stored.deleted, stored.tracked_ignored].every(isPathList)) {
    throw new SyntaxError('its manifest has a damaged list of paths');
  }
  return stored;
}

/** Undefined if it is gone, or is no manifest. Its entries are not checked. */
export function findManifest(store: Store, digest: string): StoredManifest | undefined {
  try {
    return parseManifest(readFileSync(manifestPath(store, digest), 'utf8'));
  } catch (error) {
    if (error instanceof SyntaxError || ['ENOENT', 'ENOTDIR'].includes(codeOf(error))) {
      return undefined;
    }
    throw error;
  }
}

/** The digest can't vouch for this: it covers no sizes or times, and reads the mode "420" as it does 420. */
function isEntry(entry: Entry | null): boolean {
  if (typeof entry?.path !== 'string') {
    return false;
  }
  const { type, mode, size, mtime_ms, sha256: hash, target } = entry;
  const hasContent =
    type === 'file'
      ? typeof hash === 'string' && Number.isSafeInteger(size) && size >= 0
      : size === 0 &&
        (type === 'directory' || (type === 'symlink' && typeof target === 'string' && !target.includes('\0')));
  return hasContent && typeof mode === 'number' && mode === (mode & 0o7777) && Number.isFinite(mtime_ms);
}

/** Nothing that passes can be written outside the directory that it is unpacked in. */
export function checkManifest(stored: StoredManifest, manifest: Manifest, digest: string): void {
  const malformed = manifest.entries.findIndex((entry) => !isEntry(entry));
  if (malformed >= 0) {
    throw new Error(
      `its manifest has the impossible entry ${JSON.stringify(manifest.entries[malformed]?.path ?? null)}`,
    );
  }
  const ofEntries = manifestDigest(manifest);
  if ((stored.version === 2 && stored.tree ? timesDigest(ofEntries, stored.pages) : ofEntries) !== digest) {
    throw new Error('its manifest does not match its digest');
  }
  const types = new Map([['', 'directory']]);
  for (const { path, type } of manifest.entries) {
    const hasPlace =
      manifest.base === undefined
        ? types.get(parentOf(path)) === 'directory'
        : ancestorsOf(path).every((ancestor) => !types.has(ancestor));
    if (!isPlainPath(path) || !hasPlace || types.has(path)) {
      throw new Error(`its manifest has the impossible entry ${JSON.stringify(path)}`);
    }
    types.set(path, type);
  }
  if (!(manifest.deleted ?? []).every(isPlainPath)) {
    throw new Error('its manifest deletes a path outside the tree');
  }
}
