import { accessSync, constants, statSync } from 'node:fs';
import { codeOf, SalError } from '../base/errors.js';
import { nearestExisting } from '../base/state-paths.js';

/** Whether a failure to reach the daemon is for want of permission, which no wait or retry mends. */
export function isDenied(error: unknown): boolean {
  return error instanceof SalError && error.details?.denied === true;
}

/** Refuses a state directory that this user may not enter. Its files would otherwise seem to be missing. */
export function requireAccess(state: string): void {
  try {
    accessSync(state, constants.X_OK);
  } catch (error) {
    if (codeOf(error) === 'EACCES') {
      throw denial(state);
    }
  }
}

/** Names the owner of a path, or of the last of its parents that this user can see. */
export function denial(wanted: string): SalError {
  const path = nearestExisting(wanted);
  const { uid } = statSync(path);
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const name = spawnSync('/usr/bin/id', ['-nu', String(uid)], { encoding: 'utf8' });
  const owner = name.status === 0 ? `${name.stdout.trim()} (uid ${uid})` : `uid ${uid}`;
  const hint = 'Run the command as that user, or name a state directory of your own with --state.';
  const details = { absent: false, denied: true, owner_uid: uid };
  return new SalError('unreachable', `Permission denied: ${path} belongs to ${owner}.`, hint, details);
}
