import type Database from 'better-sqlite3';
import { messageOf } from '../../base/errors.js';
import type { KvEntry, KvErrorName, KvScope, KvStore } from './api.js';

const mostKeyBytes = 256;
const mostValueBytes = 1024 * 1024;

class KvError extends Error {
  constructor(
    override readonly name: KvErrorName,
    message: string,
    cause?: unknown,
  ) {
    super(message, { cause });
  }
}

export function kvStore(database: Database.Database): KvStore {
  database.exec(`
    CREATE TABLE IF NOT EXISTS sal_kv (
      node_path  TEXT NOT NULL, -- Empty for the plugin's own scope.
      key        TEXT NOT NULL,
      value      TEXT NOT NULL, -- JSON
      updated_at INTEGER NOT NULL,
      PRIMARY KEY (node_path, key)
    ) STRICT`);

  function query(sql: string, scope: KvScope | undefined, values: object) {
    try {
      const rows = database.prepare(sql).all({ node: scope?.nodePath ?? '', ...values });
      return rows as (KvEntry & { value: string })[];
    } catch (error) {
      throw new KvError('KvOperationFailedError', messageOf(error), error);
    }
  }

  return {
    async get(key, scope) {
      const [row] = query('SELECT value FROM sal_kv WHERE node_path = :node AND key = :key', scope, checked(key));
      return row ? JSON.parse(row.value) : null;
    },
    async set(key, value, scope) {
      const values = { ...checked(key), value: serialized(value), now: Date.now() };
      query('REPLACE INTO sal_kv VALUES (:node, :key, :value, :now) RETURNING key', scope, values);
    },
    async delete(key, scope) {
      const sql = 'DELETE FROM sal_kv WHERE node_path = :node AND key = :key RETURNING key';
      return query(sql, scope, checked(key)).length > 0;
    },
    async list(scope) {
      const sql = `
        SELECT key, value, nullif(node_path, '') AS nodePath, updated_at AS updatedAt
        FROM sal_kv
        WHERE node_path = :node AND instr(key, :prefix) = 1
        ORDER BY key`;
      return query(sql, scope, { prefix: scope?.prefix ?? '' }).map((row) => ({
        ...row,
        value: JSON.parse(row.value),
      }));
    },
  };
}

function checked(key: unknown): { key: string } {
  if (typeof key !== 'string' || key === '' || !key.isWellFormed() || Buffer.byteLength(key) > mostKeyBytes) {
    throw new KvError('KvKeyInvalidError', `A key is text of 1 to ${mostKeyBytes} bytes.`);
  }
  return { key };
}

function serialized(value: unknown): string {
  let json: string;
  try {
    json = JSON.stringify(value, refuseLoss);
  } catch (error) {
    throw new KvError('KvValueNotSerializableError', `The value is not JSON: ${messageOf(error)}.`);
  }
  if (Buffer.byteLength(json) > mostValueBytes) {
    throw new KvError('KvValueTooLargeError', 'A value may be at most 1 MiB of JSON.');
  }
  return json;
}

/** What JSON.stringify would silently drop, or turn into something else. */
function refuseLoss(_key: string, value: unknown): unknown {
  const isLost =
    ['undefined', 'function', 'symbol'].includes(typeof value) || value instanceof Map || value instanceof Set;
  if (isLost || (typeof value === 'number' && !Number.isFinite(value))) {
    throw new Error(`it holds ${typeof value === 'function' ? 'a function' : String(value)}`);
  }
  return value;
}
