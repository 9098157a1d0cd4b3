import { closeSync, constants, openSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { codeOf, SalError } from '../../base/errors.js';
import type { StatePaths } from '../../base/state-paths.js';
import { makeDirectory, syncPath } from '../../storage/durable.js';
import { asOwner, otherOwner } from '../../storage/owner.js';
import { setAsideDirectory, swap } from '../../storage/swap.js';
import { storeIn } from '../../workspace/store/layout.js';
import { type Carried, carryOver, compareKeys } from './carry-over.js';
import { timedName } from './catalog.js';
import { syncDataDirectories } from './companions.js';
import { restoreArtifacts } from './copy-artifacts.js';
import { copyFile } from './copy-files.js';
import { readDatabase, readMeta, withDatabase, writeMeta } from './databases.js';
import {
  artifactsIn,
  type Backup,
  type BackupManifest,
  dataDirectories,
  describeBackup,
  isOfStore,
  ledgerName,
  manifestName,
  refusingDamage,
  settingsName,
} from './format.js';
import { parseRestoreNote, type RestoreNote, restoreNoteName } from './restore-note.js';
import { explaining, withDaemonStopped } from './state-access.js';
import { checkMember, verifyBackup } from './verify.js';

export type Forgotten = Pick<RestoreNote, 'since' | 'until' | 'forgotten_runs' | 'has_all_keys'>;

export interface Restored {
  backup: Backup;
  restore: Forgotten & { set_aside: string };
}

const ledgerFiles = ['', '-wal', '-shm', '-journal'].map((suffix) => ledgerName + suffix);

/** Verifies a backup, and says what restoring it would forget. It needs the daemon stopped, as the restore will. */
export function previewRestore(paths: StatePaths, path: string): { backup: Backup; restore: Forgotten } {
  requireOwnerCanRead(paths, path);
  return explaining(`restore ${path}`, () =>
    withDaemonStopped(paths, () => {
      const backup = describeBackup(path, verifyBackup(path));
      const keys = readDatabase(join(path, ledgerName), (database) => compareKeys(paths.ledger, database));
      return { backup, restore: { since: backup.created_at, until: Date.now(), ...keys } };
    }),
  );
}

/**
 * Replaces the ledger and settings with a backup's, wholly or not at all, and never migrates. It takes the daemon's
 * lock itself. The next daemon to start holds whatever was unresolved.
 */
export function restoreBackup(paths: StatePaths, path: string): Restored {
  requireOwnerCanRead(paths, path);
  return explaining(`restore ${path}`, () =>
    withDaemonStopped(paths, () => {
      const manifest = verifyBackup(path);
      const origin = { backup: path, since: manifest.created_at, state: manifest.state };
      const restore = replaceLedger(paths, origin, [settingsName, 'plugins.json'], (staging) => {
        restoreArtifacts(storeIn(path), paths, artifactsIn(manifest), paths.scratch);
        copyMembers(path, manifest, staging);
      });
      return { backup: describeBackup(path, manifest), restore };
    }),
  );
}

/** Root restores as the state's owner, who would otherwise be told that a sound backup is of no use. */
function requireOwnerCanRead({ state }: StatePaths, path: string): void {
  const owner = otherOwner(state);
  try {
    asOwner(state, () => closeSync(openSync(join(path, manifestName), constants.O_RDONLY | constants.O_NONBLOCK)));
  } catch (error) {
    if (owner && codeOf(error) === 'EACCES') {
      const hint = `Move it to a directory which that user can enter, and run \`chown -R ${owner.uid}\` on it.`;
      throw new SalError(
        'not_allowed',
        `The owner of ${state} can't read ${path}, and a restore works as that user.`,
        hint,
      );
    }
  }
}

/** Sets the ledger and `alsoReplaced` aside, for what `build` puts in a directory. The caller holds the lock. */
export function replaceLedger(
  paths: StatePaths,
  origin: Pick<RestoreNote, 'backup' | 'since' | 'state'>,
  alsoReplaced: string[],
  build: (staging: string) => void,
): Restored['restore'] {
  const until = Date.now();
  const aside = timedName(until, origin.backup ? 'restore' : 'reset');
  const note = { ...origin, until, set_aside: join(setAsideDirectory(paths.state), aside) };
  let keys = { has_all_keys: false, forgotten_runs: 0 };
  swap(paths.state, { names: [...ledgerFiles, ...dataDirectories, ...alsoReplaced], aside }, (staging) => {
    build(staging);
    const { has_all_keys, forgotten_runs } = writeNote(paths, join(staging, ledgerName), note);
    keys = { has_all_keys, forgotten_runs };
    syncPath(join(staging, ledgerName));
  });
  return { since: origin.since, until, ...keys, set_aside: note.set_aside };
}

function writeNote(paths: StatePaths, staged: string, facts: Omit<RestoreNote, keyof Carried>): RestoreNote {
  return withDatabase(staged, {}, (database) =>
    database.transaction(() => {
      const note: RestoreNote = { ...facts, ...carryOver(paths.ledger, database, { isFresh: facts.backup === null }) };
      // The backup itself may have been taken after a restore that no daemon has seen.
      const unseen = readMeta(database, restoreNoteName);
      if (unseen) {
        const earlier = parseRestoreNote(unseen);
        note.since = Math.min(note.since, earlier.since);
        note.has_all_keys &&= earlier.has_all_keys;
        note.state = earlier.state;
      }
      writeMeta(database, restoreNoteName, JSON.stringify(note));
      return note;
    })(),
  );
}

function copyMembers(backup: string, manifest: BackupManifest, staging: string): void {
  for (const member of manifest.files.filter((file) => !isOfStore(file))) {
    makeDirectory(dirname(join(staging, member.path)));
    copyFile(join(backup, member.path), join(staging, member.path));
    refusingDamage(backup, () => checkMember(staging, member));
  }
  syncDataDirectories(staging);
}
