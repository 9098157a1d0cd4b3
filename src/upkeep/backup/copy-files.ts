import { chmodSync, constants, copyFileSync, linkSync } from 'node:fs';
import { tolerating } from '../../base/errors.js';
import { syncPath } from '../../storage/durable.js';

/** A private, synced copy. */
export function copyFile(source: string, destination: string): void {
  copyFileSync(source, destination, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  // A memory stick's filesystem may have no modes.
  tolerating(['EPERM', 'ENOTSUP'], () => chmodSync(destination, 0o600));
  syncPath(destination);
}

/** For a file that never changes: takes no space where it can be linked. */
export function shareFile(source: string, destination: string): void {
  try {
    linkSync(source, destination);
  } catch {
    copyFile(source, destination);
  }
}
