import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type Database from 'better-sqlite3';
import { crashPoint } from '../base/crash-points.js';
import { SalError } from '../base/errors.js';
import { packageRoot } from '../base/installation.js';

const directory = join(packageRoot, 'migrations');

export interface Migration {
  version: number;
  file: string;
}

function knownMigrations(): Migration[] {
  return readdirSync(directory)
    .filter((file) => file.endsWith('.sql'))
    .sort()
    .map((file) => ({ version: Number.parseInt(file, 10), file }));
}

export function latestSchema(): number {
  return Math.max(...knownMigrations().map((migration) => migration.version));
}

export function schemaOf(database: Database.Database): number {
  return database.pragma('user_version', { simple: true }) as number;
}

export function pendingMigrations(schema: number): Migration[] {
  return knownMigrations().filter((migration) => migration.version > schema);
}

export function newerSchema(schema: number): SalError {
  return new SalError(
    'schema_too_new',
    `The ledger has schema ${schema}, and this build of sal knows only ${latestSchema()}.`,
    'Run the newer build, or restore a backup that this one made.',
  );
}

/** Applies every pending migration, or none. */
export function migrate(database: Database.Database): void {
  const brokenReferences = database.prepare('SELECT count(*) FROM pragma_foreign_key_check').pluck();
  // Enforced keys would let a migration that rebuilds a table cascade its deletes, so they are checked at the end.
  database.pragma('foreign_keys = OFF');
  try {
    database.transaction(() => {
      const brokenBefore = Number(brokenReferences.get());
      for (const migration of pendingMigrations(schemaOf(database))) {
        database.exec(readFileSync(join(directory, migration.file), 'utf8'));
        database.pragma(`user_version = ${migration.version}`);
        crashPoint('migration-uncommitted');
      }
      if (Number(brokenReferences.get()) > brokenBefore) {
        throw new Error('it would leave rows that refer to nothing');
      }
    })();
    crashPoint('migration-committed');
  } finally {
    database.pragma('foreign_keys = ON');
  }
}
