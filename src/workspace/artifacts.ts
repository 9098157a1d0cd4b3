import { createHash } from 'node:crypto';
import { closeSync, existsSync, openSync, readFileSync, readSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../base/digest.js';
import { codeOf, messageOf, SalError } from '../base/errors.js';
import type { StatePaths } from '../base/state-paths.js';
import { byPath, type Entry, treeDigest } from './entries.js';
import { ancestorsOf, parentOf } from './file-names.js';

/** A capture lists a whole tree. A result lists the files that differ from its `base`, and what was `deleted`. */
export interface Manifest {
  version: 1;
  digest: string;
  entries: Entry[];
  /** Files that git tracks although an ignore rule matches them. */
  tracked_ignored?: string[];
  base?: string;
  deleted?: string[];
}

export const tarName = 'tree.tar';
export const manifestName = 'manifest.json';
const damageMark = 'damaged';
const window = Buffer.allocUnsafeSlow(2 * 1024 * 1024);

export function artifactDirectory(paths: Pick<StatePaths, 'artifacts'>, digest: string): string {
  return join(paths.artifacts, digest.replace(':', '-'));
}

export function hasArtifact(paths: Pick<StatePaths, 'artifacts'>, digest: string): boolean {
  const has = (name: string) => existsSync(join(artifactDirectory(paths, digest), name));
  return has(manifestName) && has(tarName) && !has(damageMark);
}

export function manifestDigest({ entries, base, deleted }: Omit<Manifest, 'version' | 'digest'>): string {
  const tree = treeDigest(entries);
  return base === undefined ? tree : `v1:${sha256(JSON.stringify([base, tree, deleted]))}`;
}

/** The tree that a result makes of its capture. */
export function withResult(base: Entry[], result?: Pick<Manifest, 'entries' | 'deleted'>): Entry[] {
  if (!result) {
    return base;
  }
  const replaced = new Set([...(result.deleted ?? []), ...result.entries.map((entry) => entry.path)]);
  return [...base.filter((entry) => !replaced.has(entry.path)), ...result.entries].sort(byPath);
}

/** An artifact open for reading. Its manifest is checked against its name, and each file against its hash. */
export class Artifact {
  readonly manifest: Manifest;
  readonly #directory: string;
  static #windowOf: Artifact | undefined;
  #windowStart = 0;
  #windowEnd = 0;

  constructor(
    paths: Pick<StatePaths, 'artifacts'>,
    readonly digest: string,
    private readonly options = { marksDamage: true },
  ) {
    this.#directory = artifactDirectory(paths, digest);
    if (!existsSync(this.#directory)) {
      throw new SalError('not_found', `The artifact ${digest} is no longer stored.`, 'Run the plan again.');
    }
    try {
      this.manifest = JSON.parse(readFileSync(join(this.#directory, manifestName), 'utf8'));
      checkManifest(this.manifest, digest);
    } catch (error) {
      throw this.#damaged(error);
    }
  }

  /** Passes a file's bytes to `write`. Each piece is valid only during the call. */
  copy(entry: Entry, write: (bytes: Buffer) => void): void {
    const hash = createHash('sha256');
    const end = (entry.offset ?? 0) + entry.size;
    for (let position = entry.offset ?? 0; position < end; ) {
      const bytes = this.#bytesAt(position, end);
      hash.update(bytes);
      write(bytes);
      position += bytes.length;
    }
    if (hash.digest('hex') !== entry.sha256) {
      throw this.#damaged(`${JSON.stringify(entry.path)} does not match its hash`);
    }
  }

  read(entry: Entry): Buffer {
    const pieces: Buffer[] = [];
    this.copy(entry, (bytes) => pieces.push(Buffer.from(bytes)));
    return Buffer.concat(pieces);
  }

  /** Reads ahead, because files are usually wanted in the order in which they are stored. */
  #bytesAt(position: number, end: number): Buffer {
    if (Artifact.#windowOf !== this || position < this.#windowStart || position >= this.#windowEnd) {
      Artifact.#windowOf = undefined;
      this.#windowStart = position;
      this.#windowEnd = position + this.#readWindow(position);
      Artifact.#windowOf = this;
    }
    return window.subarray(position - this.#windowStart, Math.min(end, this.#windowEnd) - this.#windowStart);
  }

  #readWindow(position: number): number {
    let descriptor: number | undefined;
    try {
      descriptor = openSync(join(this.#directory, tarName), 'r');
      const count = readSync(descriptor, window, 0, window.length, position);
      if (count === 0) {
        throw new Error('its tar is cut short');
      }
      return count;
    } catch (error) {
      throw this.#damaged(error);
    } finally {
      if (descriptor !== undefined) {
        closeSync(descriptor);
      }
    }
  }

  /** Marks the artifact, so that the next capture of the same tree stores it afresh. */
  #damaged(cause: unknown): unknown {
    if (['EMFILE', 'ENFILE', 'ENOMEM', 'EACCES'].includes(codeOf(cause))) {
      return cause;
    }
    try {
      if (this.options.marksDamage) {
        writeFileSync(join(this.#directory, damageMark), '');
      }
    } catch {}
    const hint = 'Capturing the same tree again repairs it.';
    return new SalError('damaged', `The artifact ${this.#directory} is damaged: ${messageOf(cause)}.`, hint);
  }
}

/** Nothing that passes can be written outside the directory that it is unpacked in. */
function checkManifest(manifest: Manifest, digest: string): void {
  if (manifest.version !== 1) {
    throw new Error(`its format, ${manifest.version}, is unknown to this build`);
  }
  if (manifestDigest(manifest) !== digest) {
    throw new Error('its manifest does not match its digest');
  }
  const types = new Map([['', 'directory']]);
  for (const { path, type, size, mtime_ms } of manifest.entries) {
    const hasPlace =
      manifest.base === undefined
        ? types.get(parentOf(path)) === 'directory'
        : ancestorsOf(path).every((ancestor) => !types.has(ancestor));
    if (!isPlainPath(path) || !hasPlace || types.has(path) || !(size >= 0) || !Number.isFinite(mtime_ms)) {
      throw new Error(`its manifest has the impossible entry ${JSON.stringify(path)}`);
    }
    types.set(path, type);
  }
  if (!(manifest.deleted ?? []).every(isPlainPath)) {
    throw new Error('its manifest deletes a path outside the tree');
  }
}

function isPlainPath(path: string): boolean {
  return !/(^|\/)\.{0,2}(\/|$)/.test(path) && !path.includes('\0');
}
