import { lstatSync } from 'node:fs';
import { removeFile } from '../storage/removal.js';
import type { FileContext } from './context.js';
import { totalBytes } from './entries.js';
import { onDisk } from './file-names.js';
import { isGitData } from './ignore-rules.js';
import { scanOwnTree } from './scan.js';

interface Request {
  roots: string[];
  since: number;
}

const blockBytes = 4096;
const shareRemoved = 0.9;

/** The disk that is taken by the files which have been written in some roots since a time. */
export function measureWritten(_context: FileContext, request: Request): number {
  return totalBytes(writtenFiles(request));
}

/** Removes the largest of those, until most of their room is free again. Returns their paths, largest first. */
export function removeWritten(_context: FileContext, request: Request): string[] {
  const files = writtenFiles(request).filter(({ path }) => !isGitData(path) || path.includes('/tmp_'));
  const removed: string[] = [];
  let owed = totalBytes(files) * shareRemoved;
  for (const { path, location, size } of files.sort((left, right) => right.size - left.size)) {
    if (owed > 0) {
      removeFile(onDisk(location));
      removed.push(path);
      owed -= size;
    }
  }
  return removed;
}

/** An empty file counts as a block, because inodes run out too. */
function writtenFiles({ roots, since }: Request) {
  const entries = roots
    .filter((root) => lstatSync(root, { throwIfNoEntry: false })?.isDirectory())
    .flatMap((root) => scanOwnTree(root));
  return entries
    .filter(({ type, ctimeMs }) => type === 'file' && ctimeMs >= since)
    .map(({ path, location }) => {
      const blocks = lstatSync(onDisk(location), { throwIfNoEntry: false })?.blocks ?? 0;
      return { path, location, size: Math.max(blocks * 512, blockBytes) };
    });
}
