import * as fs from 'node:fs';
import { join } from 'node:path';
import { codeOf, messageOf, SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { removeTree, syncAll } from '../storage/durable.js';
import type { FileContext } from './context.js';
import { type Change, contentOf, type Entry } from './entries.js';
import { ancestorsOf, onDisk, parentOf } from './file-names.js';
import { confineLinks } from './links.js';
import { readSteadily } from './read-steadily.js';
import { openResult, type SavedChanges } from './saved-changes.js';
import { scanEntry, scanTree } from './scan.js';
import { summarize } from './settle.js';
import { unpackEntry } from './unpack.js';

/**
 * Brings a result into its source. Every new file is first written aside, so a conflict or a full disk changes
 * nothing. A file that already has its new content is passed over, so an apply that was cut short can be repeated.
 */
export function applyResult(context: FileContext, { result, source }: { result: string; source: string }) {
  if (!fs.lstatSync(source, { throwIfNoEntry: false })?.isDirectory() || fs.realpathSync(source) !== source) {
    throw new SalError('conflict', `The source ${source} was moved or removed. Nothing was written.`);
  }
  const saved = openResult(context.paths, result);
  const pending = pendingChanges(source, saved);
  if (pending.length > 0) {
    const aside = context.temporary(join(source, newId('.sal-apply')));
    try {
      requireWritable(source, pending);
      fs.mkdirSync(aside, 0o700);
      stage(saved, pending, aside);
      // Staging can take long enough for a person to save a file.
      pendingChanges(source, saved);
      context.finishRegardless();
      install(source, saved, pending, aside);
    } catch (error) {
      // The source's disk is not the daemon's storage, so its failures don't end readiness.
      const message = `Can't write to ${source}: ${messageOf(error)}.`;
      throw error instanceof SalError ? error : new SalError('conflict', message, 'Repair that, and apply again.');
    } finally {
      removeTree(aside);
    }
  }
  return { applied: pending.length, changes: pending.slice(0, 100).map(summarize) };
}

function pendingChanges(source: string, { changes, result }: SavedChanges): Change[] {
  const deleted = new Set(result.manifest.deleted);
  const verdicts = changes.map((change) => ({ change, verdict: compare(source, change, deleted) }));
  const conflicts = verdicts.filter(({ verdict }) => verdict === 'conflict').map(({ change }) => change.path);
  if (conflicts.length > 0) {
    const more = conflicts.length > 10 ? ` and ${conflicts.length - 10} more` : '';
    throw new SalError(
      'conflict',
      `Changed in ${source} since the capture: ${conflicts.slice(0, 10).join(', ')}${more}. Nothing was written.`,
      'Merge by hand from `sal diff`, or run the plan again on the present source.',
      { paths: conflicts.slice(0, 100) },
    );
  }
  return verdicts.filter(({ verdict }) => verdict === 'pending').map(({ change }) => change);
}

function compare(source: string, { path, before, after }: Change, deleted: Set<string>) {
  const at = (inner: string) => scanEntry(inner, `${source}/${inner}`);
  const notDirectory = ancestorsOf(path).find((ancestor) => at(ancestor)?.type !== 'directory');
  // A link or a file stands where a directory is needed, and the result doesn't take it away.
  if (after && notDirectory !== undefined && at(notDirectory) !== undefined && !deleted.has(notDirectory)) {
    return 'conflict';
  }
  const present = notDirectory === undefined ? at(path) : undefined;
  if (present === null) {
    return 'conflict';
  }
  if (present?.type === 'directory') {
    if (!after) {
      return 'done';
    }
    const isEmptied = deleted.has(path) && scanTree(present.location, {}, path).every((held) => deleted.has(held.path));
    return isEmptied ? 'pending' : 'conflict';
  }
  if (present?.type === 'file') {
    readSteadily(present);
  }
  if (isSame(present, after)) {
    return 'done';
  }
  confineLinks(source, present ? [present] : []);
  return isSame(present, before) ? 'pending' : 'conflict';
}

function isSame(left?: Entry, right?: Entry): boolean {
  return (left && contentOf(left)) === (right && contentOf(right));
}

function requireWritable(source: string, pending: Change[]): void {
  for (const { path } of pending) {
    const directories = [source, ...ancestorsOf(path).map((ancestor) => `${source}/${ancestor}`)];
    const firstMissing = directories.findIndex((location) => scanEntry('', location)?.type !== 'directory');
    const innermost = directories.at(firstMissing === -1 ? -1 : firstMissing - 1) ?? source;
    fs.accessSync(onDisk(innermost), fs.constants.W_OK);
  }
}

function stage({ result }: SavedChanges, pending: Change[], aside: string): void {
  const files: string[] = [];
  for (const [index, { after }] of pending.entries()) {
    // The present time, so that build tools see the file as changed.
    if (after && unpackEntry(result, { ...after, mtime_ms: Date.now() }, `${aside}/${index}`)) {
      files.push(`${aside}/${index}`);
    }
  }
  syncAll(aside, files);
}

function install(source: string, { result, base }: SavedChanges, pending: Change[], aside: string): void {
  const at = (path: string) => onDisk(`${source}/${path}`);
  const isDirectory = (path: string) =>
    [...ancestorsOf(path), path].every((inner) => scanEntry(inner, `${source}/${inner}`)?.type === 'directory');
  for (const { path } of pending.filter((change) => !change.after)) {
    fs.unlinkSync(at(path));
  }
  const deleted = new Set(result.manifest.deleted);
  for (const { path } of base.manifest.entries.filter(({ path }) => deleted.has(path)).reverse()) {
    if (isDirectory(path)) {
      removeIfEmpty(at(path));
    }
  }
  for (const [index, { path, after }] of pending.entries()) {
    if (after) {
      fs.mkdirSync(at(parentOf(path)), { recursive: true });
      fs.renameSync(`${aside}/${index}`, at(path));
    }
  }
  const directories = new Set(pending.flatMap(({ path }) => ancestorsOf(path)));
  syncAll(source, [source, ...[...directories].filter(isDirectory).map(at)]);
}

function removeIfEmpty(directory: fs.PathLike): void {
  try {
    fs.rmdirSync(directory);
  } catch (error) {
    if (codeOf(error) !== 'ENOTEMPTY') {
      throw error;
    }
  }
}
