import { chmodSync, constants, copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type BuildFiles, checksumsFile, runtimeFile } from './build-files.js';
import { type Checksums, checksumsOf, formatChecksums } from './checksums.js';

export const cliFile = 'dist/cli/sal.cjs';

const executables = [runtimeFile, cliFile, 'host/bootstrap.sh'];

/** Copies a build and a runtime into the shape that bundles and releases share. Returns the copy's checksums. */
export function layOut(directory: string, build: BuildFiles, runtime: string): Checksums {
  const copies: BuildFiles = new Map();
  for (const [path, source] of [...build, [runtimeFile, runtime] as const]) {
    const copy = join(directory, path);
    makePublicDirectory(dirname(copy));
    copyFileSync(source, copy, constants.COPYFILE_FICLONE);
    chmodSync(copy, executables.includes(path) ? 0o555 : 0o444);
    copies.set(path, copy);
  }
  const checksums = checksumsOf(copies);
  writeReadOnly(join(directory, checksumsFile), formatChecksums(checksums));
  return checksums;
}

export function writeReadOnly(path: string, content: string, mode = 0o444): void {
  writeFileSync(path, content);
  chmodSync(path, mode);
}

/** A service's account must be able to read what root installs, whatever root's umask is. */
export function makePublicDirectory(path: string): void {
  const firstCreated = mkdirSync(path, { recursive: true });
  for (let created = path; firstCreated && created.length >= firstCreated.length; created = dirname(created)) {
    chmodSync(created, 0o755);
  }
}
