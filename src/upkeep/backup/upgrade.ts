import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { SalError } from '../../base/errors.js';
import { shellQuote } from '../../base/shell-words.js';
import type { StatePaths } from '../../base/state-paths.js';
import { makeDirectory, removeTree } from '../../storage/durable.js';
import { latestSchema, migrate, newerSchema, pendingMigrations } from '../../storage/migrations.js';
import { connectLedger } from '../../storage/open-ledger.js';
import { hasLedger, readLedger } from '../../storage/read-ledger.js';
import { storedSchema } from '../../storage/stored-schema.js';
import { isSwapUnfinished } from '../../storage/swap.js';
import { backupForSchema } from './catalog.js';
import { createBackup } from './create.js';
import { snapshot, withDatabase } from './databases.js';
import type { Backup } from './format.js';
import { explaining, withDaemonStopped } from './state-access.js';

export interface SchemaStatus {
  /** 0 where there is no ledger yet. */
  schema: number;
  /** The newest that this build knows. */
  latest: number;
  pending: string[];
}

/** Changes no byte, unless it finds a restore to finish. Refuses a schema that is newer than this build's. */
export function schemaStatus(paths: StatePaths): SchemaStatus {
  if (isSwapUnfinished(paths.state)) {
    withDaemonStopped(paths, () => {});
  }
  const schema = explaining(`read ${paths.ledger}`, () => (hasLedger(paths) && storedSchema(paths.ledger)) || 0);
  if (schema > latestSchema()) {
    throw refusal(paths, schema);
  }
  return { schema, latest: latestSchema(), pending: pendingMigrations(schema).map(({ file }) => file) };
}

export function requireLedger(paths: StatePaths): void {
  if (schemaStatus(paths).schema === 0) {
    throw new SalError('not_found', `There is no ledger in ${paths.state}.`, 'Give the state directory with --state.');
  }
}

/** The backup is in the message, which is all that the host log and the service's status show. */
function refusal(paths: StatePaths, schema: number): SalError {
  const backup = backupForSchema(paths, latestSchema())?.path;
  const { code, message, hint } = newerSchema(schema);
  if (!backup) {
    return new SalError(code, `${message} No backup in the state directory is old enough for it.`, hint);
  }
  const restore = `Run the newer build, or go back with \`sal backup restore ${shellQuote(backup)} --yes\`.`;
  return new SalError(code, `${message} The backup to use is ${backup}.`, restore, { backup });
}

/** Backs up the ledger, and applies every pending migration or none. The caller holds the daemon's lock. */
export function upgradeLedger(paths: StatePaths): Backup | null {
  const { schema, pending } = schemaStatus(paths);
  if (pending.length === 0) {
    return null;
  }
  const backup = schema === 0 ? null : createBackup(paths, { reason: 'migration' });
  explaining(`migrate ${paths.ledger}, which still has schema ${schema}`, () => {
    const database = connectLedger(paths.ledger);
    try {
      migrate(database);
    } finally {
      database.close();
    }
  });
  return backup;
}

/** Applies the pending migrations to a copy, which is then dropped. */
export function rehearseUpgrade(paths: StatePaths): void {
  explaining(`migrate a copy of ${paths.ledger}`, () => {
    makeDirectory(paths.scratch);
    const work = mkdtempSync(join(paths.scratch, 'rehearsal-'));
    try {
      readLedger(paths, (database) => snapshot(database, join(work, 'ledger.db')));
      withDatabase(join(work, 'ledger.db'), {}, migrate);
    } finally {
      removeTree(work);
    }
  });
}
