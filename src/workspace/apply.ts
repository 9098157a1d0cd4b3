import * as fs from 'node:fs';
import { crashPoint } from '../base/crash-points.js';
import { codeOf, messageOf, SalError } from '../base/errors.js';
import { syncAll, syncPath } from '../storage/durable.js';
import { mountsIn } from '../storage/mounts.js';
import { removeFile, removeIfEmpty } from '../storage/removal.js';
import { ApplyAside, removeAbandonedAsides } from './apply-aside.js';
import { type MergeRequest, Merger } from './apply-merge.js';
import type { FileContext } from './context.js';
import type { Change } from './entries.js';
import { ancestorsOf, isWithin, onDisk } from './file-names.js';
import { type PendingChange, pendingChanges, sameNameOnDisk } from './pending-changes.js';
import { openResult, type SavedChanges } from './saved-changes.js';
import { scanEntry } from './scan.js';
import { summarize } from './settle.js';
import { Spellings } from './spellings.js';
import { unpackEntry } from './unpack.js';

interface ApplyRequest {
  result: string;
  source: string;
  merging?: MergeRequest;
}

/**
 * Brings a result into its source. Every new file is first written aside, so a conflict or a full disk changes
 * nothing. A file that already has its new content is passed over, so an apply that was cut short can be repeated.
 */
export function applyResult(context: FileContext, { result, source, merging }: ApplyRequest) {
  if (!fs.lstatSync(source, { throwIfNoEntry: false })?.isDirectory() || fs.realpathSync(source) !== source) {
    throw new SalError('conflict', `The source ${source} was moved or removed. Nothing was written.`);
  }
  const saved = openResult(context.paths, result);
  const aside = new ApplyAside(source);
  const merger = merging && new Merger(context, source, saved, merging);
  try {
    removeAbandonedAsides(source);
    const { pending, marked } = pendingChanges(source, saved, aside, merger);
    if (pending.length > 0) {
      requireWritable(source, pending);
      requireOneFilesystem(source, pending);
      const staging = stage(source, saved, pending, aside);
      crashPoint('apply-staged');
      // Staging can take long enough for a person to save a file.
      const present = pendingChanges(source, saved, aside, merger);
      if (merger) {
        requireSameMerges(pending, present.pending);
        merger.noteMerges();
      }
      install(source, saved, pending, staging);
      // Or a power cut would bring the directory back, and leave a repository dirty.
      aside.remove();
      syncPath(source);
    }
    const merged = pending.flatMap((change) => (change.merged ? change.path : []));
    return {
      applied: pending.length,
      changes: pending.slice(0, 100).map(summarize),
      ...(merger && { merged: merged.slice(0, 100), conflicts: marked.slice(0, 100) }),
    };
  } catch (error) {
    // The source's disk is not the daemon's storage, so its failures don't end readiness.
    const message = `Can't write to ${source}: ${messageOf(error)}.`;
    throw error instanceof SalError ? error : new SalError('conflict', message, 'Repair that, and apply again.');
  } finally {
    aside.remove();
    merger?.remove();
  }
}

/** A merge that was staged holds a person's file as it was then. */
function requireSameMerges(staged: PendingChange[], present: PendingChange[]): void {
  const merges = new Map(present.map(({ path, merged }) => [path, merged]));
  const changed = staged.find(({ path, merged }) => !merges.has(path) || merges.get(path) !== merged);
  if (changed) {
    throw new SalError('conflict', `${changed.path} changed during the merge. Nothing was written.`, 'Apply again.');
  }
}

function requireWritable(source: string, pending: Change[]): void {
  for (const { path } of pending) {
    const directories = [source, ...ancestorsOf(path).map((ancestor) => `${source}/${ancestor}`)];
    const firstMissing = directories.findIndex((location) => scanEntry('', location)?.type !== 'directory');
    const innermost = directories.at(firstMissing === -1 ? -1 : firstMissing - 1) ?? source;
    fs.accessSync(onDisk(innermost), fs.constants.W_OK);
  }
}

/** A staged file can't be renamed into a mount, and finding that out halfway would leave half a result. */
function requireOneFilesystem(source: string, pending: Change[]): void {
  const mounts = mountsIn(source).map(String);
  for (const mount of mounts.filter((point) => point !== source)) {
    const inside = pending.find(({ path, after }) =>
      after ? isWithin(mount, `${source}/${path}`) : mount === `${source}/${path}`,
    );
    if (inside) {
      const message = `The result changes ${inside.path}, and ${mount} is a mount. Nothing was written.`;
      throw new SalError('conflict', message, 'Apply the patch from `sal diff` instead.');
    }
  }
}

/** The directories that hold the files which are written, each before those inside it. */
function directoriesFor(pending: Change[]): string[] {
  return [...new Set(pending.flatMap(({ path, after }) => (after ? ancestorsOf(path) : [])))];
}

/** Writes each new file aside at its own path, so that the disk refuses a name before anything has changed. */
function stage(source: string, { result }: SavedChanges, pending: PendingChange[], aside: ApplyAside): string {
  const staging = aside.makeStaging();
  // Directories come first, or a file could be written through a link whose name differs only in case.
  for (const directory of directoriesFor(pending)) {
    fs.mkdirSync(onDisk(`${staging}/${directory}`), { recursive: true });
  }
  const files: fs.PathLike[] = [];
  for (const { after: entry, merged } of pending) {
    if (!entry) {
      continue;
    }
    const location = `${staging}/${entry.path}`;
    const mode = aside.fixedMode ?? merged?.mode ?? entry.mode;
    try {
      // The present time, so that build tools see the file as changed.
      if (unpackEntry(merged ?? result, { ...entry, mode, mtime_ms: Date.now() }, location)) {
        files.push(onDisk(location));
      }
    } catch (error) {
      const isTaken = ['EEXIST', 'EISDIR'].includes(codeOf(error));
      throw isTaken ? sameNameOnDisk(source, entry.path, new Spellings(staging).of(entry.path)) : error;
    }
  }
  syncAll(staging, files);
  return staging;
}

function install(source: string, { result, base }: SavedChanges, pending: Change[], staging: string): void {
  const at = (path: string) => onDisk(`${source}/${path}`);
  const isDirectory = (path: string) =>
    [...ancestorsOf(path), path].every((inner) => scanEntry(inner, `${source}/${inner}`)?.type === 'directory');
  for (const { path } of pending.filter((change) => !change.after)) {
    removeFile(at(path));
  }
  const deleted = new Set(result.manifest.deleted);
  for (const { path } of base.manifest.entries.filter(({ path }) => deleted.has(path)).reverse()) {
    if (isDirectory(path)) {
      removeIfEmpty(at(path));
    }
  }
  crashPoint('apply-deleted');
  makeDirectories(source, directoriesFor(pending), deleted);
  for (const { path } of pending.filter((change) => change.after)) {
    fs.renameSync(onDisk(`${staging}/${path}`), at(path));
  }
  const directories = new Set(pending.flatMap(({ path }) => ancestorsOf(path)));
  syncAll(source, [source, ...[...directories].filter(isDirectory).map(at)]);
}

/** A directory that the result only spells anew may still be there, with files that the result doesn't know. */
function makeDirectories(source: string, directories: string[], deleted: Set<string>): void {
  const spellings = new Spellings(source);
  for (const directory of directories) {
    const location = onDisk(`${source}/${directory}`);
    fs.mkdirSync(location, { recursive: true });
    const spelling = spellings.of(directory);
    if (spelling !== directory && deleted.has(spelling)) {
      fs.renameSync(onDisk(`${source}/${spelling}`), location);
    }
  }
}
