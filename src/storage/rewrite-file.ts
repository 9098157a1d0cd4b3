import { dirname } from 'node:path';
import { SalError } from '../base/errors.js';
import { makeDirectory, writeDurably } from './durable.js';
import { tryLock } from './lock.js';
import { asOwner } from './owner.js';

const lockWaitMs = 10_000;

/** Replaces a file of the state directory with what `compose` returns. No other command changes it meanwhile. */
export function rewriteFile(path: string, compose: () => string): void {
  makeDirectory(dirname(path));
  asOwner(dirname(path), () => {
    const lock = tryLock(`${path}.lock`, lockWaitMs);
    if (!lock) {
      throw new SalError('conflict', `Another command is still changing ${path}.`, 'Try again.');
    }
    try {
      writeDurably(path, compose());
    } finally {
      lock.release();
    }
  });
}
