import { writeFileSync } from 'node:fs';
import Database from 'better-sqlite3';
import { syncPath } from '../../storage/durable.js';
import { artifactDigest } from './format.js';

/* What can be done to a ledger of any schema, older or newer than this build's. */

export function withDatabase<T>(path: string, options: Database.Options, work: (database: Database.Database) => T): T {
  const database = new Database(path, { fileMustExist: true, ...options });
  try {
    database.pragma('trusted_schema = OFF');
    return work(database);
  } finally {
    database.close();
  }
}

export function readDatabase<T>(path: string, read: (database: Database.Database) => T): T {
  return withDatabase(path, { readonly: true }, read);
}

/** Copies one committed state of a database into a single synced file. Its writer is never held up. */
export function snapshot(source: Database.Database, destination: string): void {
  writeFileSync(destination, '', { mode: 0o600 });
  // `query_only` forbids VACUUM INTO, although that writes only to the copy.
  source.pragma('query_only = OFF');
  source.prepare('VACUUM INTO ?').run(destination);
  syncPath(destination);
}

export function readMeta(database: Database.Database, name: string): string | undefined {
  return database.prepare<[string], string>('SELECT value FROM meta WHERE name = ?').pluck().get(name);
}

export function writeMeta(database: Database.Database, name: string, value: string): void {
  database.prepare('INSERT OR REPLACE INTO meta (name, value) VALUES (?, ?)').run(name, value);
}

/** In every schema, a column that refers to artifacts is named `artifact`, or ends in `_artifact`. */
export function referencedArtifacts(database: Database.Database): string[] {
  const columns = database
    .prepare<[], { owner: string; name: string }>(
      `SELECT tables.name AS owner, columns.name
       FROM sqlite_schema AS tables, pragma_table_xinfo(tables.name) AS columns
       WHERE tables.type = 'table' AND (columns.name = 'artifact' OR columns.name GLOB '*_artifact')`,
    )
    .all();
  const values = columns.flatMap(({ owner, name }) =>
    database
      .prepare<[], string>(`SELECT DISTINCT ${quoted(name)} FROM ${quoted(owner)}`)
      .pluck()
      .all(),
  );
  return [...new Set(values)].filter((value) => artifactDigest.safeParse(value).success).sort();
}

function quoted(identifier: string): string {
  return `"${identifier.replaceAll('"', '""')}"`;
}
