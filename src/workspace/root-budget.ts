import { lstatSync } from 'node:fs';
import { SalError } from '../base/errors.js';
import { formatBytes, formatCount } from '../base/quantities.js';
import { type Entry, indexByPath, totalBytes } from './entries.js';
import { onDisk } from './file-names.js';
import type { ScanHooks, ScannedEntry } from './scan.js';
import { requireWithinLimits, type SizeLimits } from './size-budget.js';

/*
 * What a root may hold, decided before any of it is hashed. A build may well write more than a capture may hold, and
 * reading that back takes about as long as writing it did. So only the result is held to the limits themselves.
 */

const leastHollowBytes = 32 * 1024 ** 3;
const leastEntries = 2_000_000;
/** A filesystem that compresses also stores files in less than their size. */
const compression = 8;

/** Refuses files that are far larger than the disk they take, as sparse files and many links to one file are. */
export function requireHashable(files: ScannedEntry[], limits: SizeLimits): void {
  const allowed = Math.max(limits.maxBytes, leastHollowBytes);
  if (totalBytes(files) <= allowed) {
    return;
  }
  const distinct = new Map(files.map((file) => [file.stamp, file]));
  const backed = [...distinct.values()].map(({ size, location }) => {
    const blocks = lstatSync(onDisk(location), { throwIfNoEntry: false })?.blocks ?? 0;
    return { size: Math.min(size, blocks * 512 * compression) };
  });
  if (totalBytes(files) - totalBytes(backed) > allowed) {
    const { path, size } = files.reduce((largest, file) => (file.size > largest.size ? file : largest));
    throw new SalError(
      'too_large',
      `Sparse or linked files hold more than the limit of ${formatBytes(allowed)}. Largest: ${path} (${formatBytes(size)}).`,
      'Have the step remove them or make them under $TMPDIR, or run `sal config set workspace.maxBytes N`.',
    );
  }
}

/** Stops the listing of a root before it fills the daemon's memory. */
export function boundedListing(limits: SizeLimits): ScanHooks {
  const allowed = Math.max(2 * limits.maxFiles, leastEntries);
  let count = 0;
  return {
    enter(_directory, names) {
      count += names.length;
      if (count > allowed) {
        const message = `The root holds more than the limit of ${formatCount(allowed, 'file')}.`;
        throw new SalError('too_large', message, 'Remove some, or run `sal config set workspace.maxFiles N`.');
      }
    },
  };
}

/** Refuses a result that is too large by the files that are new or have a new size, which need no hash to tell. */
export function requireResultMayFit(
  { captured, present }: { captured: Entry[]; present: Entry[] },
  isOfResult: (path: string) => boolean,
  limits: SizeLimits,
): void {
  if (totalBytes(present) <= limits.maxBytes && present.length <= limits.maxFiles) {
    return;
  }
  const before = indexByPath(captured);
  const isChanged = ({ type, path, size }: Entry) => type !== 'directory' && before.get(path)?.size !== size;
  const changed = present.filter((entry) => isChanged(entry) && isOfResult(entry.path));
  requireWithinLimits('The result', changed, limits);
}
