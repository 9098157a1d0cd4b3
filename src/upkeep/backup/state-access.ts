import { codeOf, messageOf, SalError } from '../../base/errors.js';
import type { StatePaths } from '../../base/state-paths.js';
import { isStorageFailure, makeDirectory } from '../../storage/durable.js';
import { tryLock } from '../../storage/lock.js';
import { asOwner } from '../../storage/owner.js';
import { isCorruption } from '../../storage/read-ledger.js';
import { finishSwap } from '../../storage/swap.js';

/** Runs `work` as the holder of the state directory, so that no daemon can start under it. */
export function withDaemonStopped<T>(paths: StatePaths, work: () => T): T {
  makeDirectory(paths.state);
  return asOwner(paths.state, () =>
    // The supervisor's lock too, or a daemon that is between two lives would pass for a stopped one.
    holding(paths.supervisorLock, () =>
      holding(paths.daemonLock, () => {
        finishSwap(paths.state);
        return work();
      }),
    ),
  );
}

function holding<T>(path: string, work: () => T): T {
  const lock = tryLock(path);
  if (!lock) {
    const hint = 'Stop it with `sal daemon stop`, or with `sal host stop` if it is installed as a service.';
    throw new SalError('already_running', 'The daemon is running, or another command is using its ledger.', hint);
  }
  try {
    return work();
  } finally {
    lock.release();
  }
}

/** Gives a failure of the system or of SQLite its operation and a way out. */
export function explaining<T>(operation: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    const code = codeOf(error);
    const message = `Can't ${operation}: ${messageOf(error)}.`;
    if (error instanceof SalError) {
      throw error;
    }
    if (/^(ENOSPC|EDQUOT|SQLITE_FULL|SQLITE_IOERR_SHMSIZE)$/.test(code)) {
      throw new SalError('no_space', message, 'Free some space, and try again. See `sal du`.');
    }
    if (isCorruption(error)) {
      throw new SalError('damaged', message, 'Run `sal doctor`, and see `sal backup list` for a backup to restore.');
    }
    if (isStorageFailure(error)) {
      throw new SalError('not_ready', message, 'Repair the storage, and try again.');
    }
    const isPathAtFault = /^(EACCES|EPERM|ENOTDIR|EEXIST|ENOTEMPTY|EBUSY|ENAMETOOLONG|ELOOP)$/.test(code);
    throw new SalError(isPathAtFault ? 'invalid_input' : 'internal', message);
  }
}
