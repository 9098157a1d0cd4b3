import type Database from 'better-sqlite3';
import { messageOf } from '../../base/errors.js';
import type { Tables } from './api.js';

export interface TableMigration {
  file: string;
  sql: string;
}

const quotedOrComment = /'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--[^\n]*|\/\*[\s\S]*?(?:\*\/|$)/g;

/** Refuses the statements that reach another file, or change how this one is kept. */
function confined(sql: string): string {
  const bare = sql.replace(quotedOrComment, ' ');
  const [, word] =
    /(?:^|;)\s*(?:explain\s+(?:query\s+plan\s+)?)?(attach|detach|vacuum|pragma|commit|rollback)\b/i.exec(bare) ?? [];
  if (word) {
    const message = `A plugin may not use ${word.toUpperCase()}.`;
    throw Object.assign(new Error(message), { name: 'ScopedDbViolationError' });
  }
  return sql;
}

/** Applies the migrations that this database has not had, all or none. */
export function migrateTables(database: Database.Database, migrations: TableMigration[], tables: string[]): void {
  const migrate = database.transaction(() => {
    const applied = database.pragma('user_version', { simple: true }) as number;
    if (applied > migrations.length) {
      throw new Error(`its tables have had ${applied} migrations, and this version lists only ${migrations.length}`);
    }
    for (const [index, { file, sql }] of [...migrations.entries()].slice(applied)) {
      try {
        database.exec(confined(sql));
      } catch (cause) {
        throw new Error(`${file}: ${messageOf(cause)}`, { cause });
      }
      database.pragma(`user_version = ${index + 1}`);
    }
    const present = database.prepare(`SELECT name FROM sqlite_schema WHERE type = 'table'`).pluck().all();
    const missing = tables.find((table) => !present.includes(table));
    if (missing !== undefined) {
      throw new Error(`no migration creates the table ${missing}`);
    }
  });
  migrate.immediate();
}

export function dedicatedTables(database: Database.Database): Tables {
  const prepare = (sql: string) => database.prepare(confined(sql));
  return {
    run: (sql, ...parameters) => prepare(sql).run(...parameters).changes,
    get: <Row>(sql: string, ...parameters: unknown[]) => prepare(sql).get(...parameters) as Row | undefined,
    all: <Row>(sql: string, ...parameters: unknown[]) => prepare(sql).all(...parameters) as Row[],
    transaction: (change) => database.transaction(change).immediate(),
  };
}
