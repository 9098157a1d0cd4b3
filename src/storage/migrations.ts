import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type Database from 'better-sqlite3';
import { SalError } from '../base/errors.js';
import { packageRoot } from '../base/installation.js';

const directory = join(packageRoot, 'migrations');

export interface Migration {
  version: number;
  file: string;
}

export function knownMigrations(): Migration[] {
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

/** Applies every pending migration, or none. */
export function migrate(database: Database.Database): void {
  const present = schemaOf(database);
  if (present > latestSchema()) {
    throw new SalError(
      'schema_too_new',
      `The ledger has schema ${present}, and this build of sal knows only ${latestSchema()}.`,
      'Run the newer build, or restore a backup that this one made.',
    );
  }
  const pending = knownMigrations().filter((migration) => migration.version > present);
  database.transaction(() => {
    for (const migration of pending) {
      database.exec(readFileSync(join(directory, migration.file), 'utf8'));
      database.pragma(`user_version = ${migration.version}`);
    }
  })();
}
