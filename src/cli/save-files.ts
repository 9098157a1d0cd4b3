import { lstatSync, mkdirSync, renameSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { codeOf, SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { removeFile } from '../storage/removal.js';
import { ancestorsOf, isPlainPath, onDisk, parentOf } from '../workspace/file-names.js';

interface File {
  path: string;
  executable: boolean;
}

/**
 * Writes files under a directory, and nowhere else: it follows no link in there. A file or link of the same name is
 * replaced, and only by a whole file. All paths are checked before the first is written.
 */
export async function saveFiles<Saved extends File>(
  directory: string,
  files: Saved[],
  read: (file: Saved) => AsyncIterable<Buffer>,
): Promise<void> {
  try {
    for (const { path } of files) {
      requireRoomFor(directory, path);
    }
    for (const file of files) {
      await saveFile(directory, file, read(file));
    }
  } catch (error) {
    const isOfDisk = !(error instanceof SalError) && /^E[A-Z]+$/.test(codeOf(error));
    throw isOfDisk ? new SalError('invalid_input', `Can't write in ${directory}: ${codeOf(error)}.`, elsewhere) : error;
  }
}

const elsewhere = 'Name another directory with --out.';

function requireRoomFor(directory: string, path: string): void {
  if (!isPlainPath(path)) {
    throw new SalError('damaged', `The path ${JSON.stringify(path)} would lead out of ${directory}.`);
  }
  for (const place of [...ancestorsOf(path), path]) {
    const stats = lstatSync(onDisk(`${directory}/${place}`), { throwIfNoEntry: false });
    if (stats && stats.isDirectory() === (place === path)) {
      const kind = stats.isDirectory() ? 'a directory' : stats.isSymbolicLink() ? 'a link' : 'a file';
      throw new SalError('conflict', `${directory}/${place} is ${kind}, and stands in the way of ${path}.`, elsewhere);
    }
  }
}

async function saveFile(directory: string, { path, executable }: File, bytes: AsyncIterable<Buffer>): Promise<void> {
  const parent = `${directory}/${parentOf(path)}`;
  const aside = onDisk(`${parent}/.${newId('sal-get')}`);
  mkdirSync(onDisk(parent), { recursive: true });
  try {
    await writeFile(aside, bytes, { flag: 'wx', mode: executable ? 0o777 : 0o666 });
    renameSync(aside, onDisk(`${directory}/${path}`));
  } finally {
    removeFile(aside);
  }
}
