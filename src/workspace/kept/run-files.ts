import { closeSync, openSync, readSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, SalError } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import { limits } from '../../base/limits.js';
import { writeFully } from '../../storage/durable.js';
import { removeFile } from '../../storage/removal.js';
import { Artifact, withResult } from '../artifacts.js';
import type { FileContext } from '../context.js';
import { byPath, type Entry } from '../entries.js';
import { isGitData } from '../ignore-rules.js';
import { pathMatcher } from '../path-patterns.js';
import { requireSpace } from '../size-budget.js';

/** An output or a deliverable. */
export interface RunFile {
  path: string;
  kind: 'output' | 'deliverable';
  size: number;
  executable: boolean;
  sha256: string;
  /** The one to read it from. */
  artifact: string;
}

interface ListRequest {
  outputs: string | null;
  /** Only once the run has a result. */
  delivered?: { capture: string; result: string | null; patterns: string[] };
  offset: number;
  count: number;
}

/** Where a path is both, the deliverable stands: it is what was checked. */
export function listRunFiles({ paths }: FileContext, { outputs, delivered, offset, count }: ListRequest) {
  const files = new Map<string, RunFile>();
  const add = (kind: RunFile['kind'], artifact: string, { type, path, size, mode, sha256 = '' }: Entry) => {
    if (type === 'file') {
      files.set(path, { path, kind, size, executable: (mode & 0o100) !== 0, sha256, artifact });
    }
  };
  if (outputs) {
    for (const entry of new Artifact(paths, outputs).manifest.entries) {
      add('output', outputs, entry);
    }
  }
  if (delivered?.patterns.length) {
    const { capture, result, patterns } = delivered;
    const matches = pathMatcher(patterns);
    const changes = result ? new Artifact(paths, result).manifest : undefined;
    const changed = new Set(changes?.entries);
    const tree = withResult(new Artifact(paths, capture).manifest.entries, changes);
    for (const entry of tree.filter(({ path }) => matches(path) && !isGitData(path))) {
      add('deliverable', result && changed.has(entry) ? result : capture, entry);
    }
  }
  const items = [...files.values()].sort(byPath).slice(offset, offset + count);
  return { items, next_offset: offset + count < files.size ? offset + count : null };
}

/**
 * One chunk of a stored file, in base64. A file of several chunks is first copied to `spool`, so that none of it is
 * given out before all of it has passed its hash. The copy goes with the last chunk.
 */
export function readStoredFile(context: FileContext, request: { artifact: string; path: string; offset: number }) {
  const { path, offset } = request;
  const artifact = new Artifact(context.paths, request.artifact);
  const entry = artifact.manifest.entries.find((known) => known.path === path && known.type === 'file');
  if (!entry) {
    throw new SalError('not_found', `The artifact ${artifact.digest} has no file ${JSON.stringify(path)}.`);
  }
  const { size } = entry;
  const spool = size > limits.chunkBytes ? join(context.paths.scratch, `file_${entry.sha256}`) : undefined;
  const bytes = spool
    ? readChunk(openSpool(context, artifact, entry, spool), offset)
    : artifact.read(entry).subarray(offset);
  const next_offset = offset + bytes.length;
  if (spool && next_offset >= size) {
    removeFile(spool);
  }
  return { size, offset, next_offset, data: bytes.toString('base64'), spool };
}

function openSpool(context: FileContext, artifact: Artifact, entry: Entry, spool: string): number {
  try {
    return openSync(spool, 'r');
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') {
      throw error;
    }
  }
  requireSpace(context.paths, [entry]);
  const aside = context.temporary(join(context.paths.scratch, newId('file')));
  const descriptor = openSync(aside, 'wx+', 0o600);
  try {
    artifact.copy(entry, (bytes) => writeFully(descriptor, bytes));
    renameSync(aside, spool);
    return descriptor;
  } catch (error) {
    closeSync(descriptor);
    removeFile(aside);
    throw error;
  }
}

function readChunk(descriptor: number, offset: number): Buffer {
  try {
    const buffer = Buffer.alloc(limits.chunkBytes);
    return buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, offset));
  } finally {
    closeSync(descriptor);
  }
}
