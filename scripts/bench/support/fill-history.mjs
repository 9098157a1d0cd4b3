import Database from 'better-sqlite3';
import { statePaths } from '../../../dist/base/state-paths.js';

/** Each table, and which of its rows belong to a run. */
const rowsOfRun = {
  sessions: 'id = :session_id',
  tasks: 'id = :task_id',
  jobs: 'id = :job_id',
  occurrences: 'id = :id',
  reservations: 'occurrence_id = :id',
  attempts: 'occurrence_id = :id',
  check_receipts: 'task_id = :task_id',
  events: 'task_id = :task_id OR occurrence_id = :id',
  spent_keys: 'occurrence_id = :id',
  inbox: `source_key = 'result:' || :id`,
};
const identities = /^(id|key|source_key|root|(session|task|job|occurrence|attempt)_id)$/;

/** With the daemon stopped: copies all the rows of each real run, under new ids, until there are `total` runs. */
export function fillHistory(state, runs, total) {
  const database = new Database(statePaths(state).ledger);
  database.exec(`PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF;
                 PRAGMA cache_size = -1000000`);
  for (const run of runs) {
    for (const [table, condition] of Object.entries(rowsOfRun)) {
      const columns = database.pragma(`table_info(${table})`).flatMap(({ name }) => (name === 'seq' ? [] : [name]));
      const values = columns.map((name) => (identities.test(name) ? `${name} || printf('%06x', number)` : name));
      const sql = `WITH RECURSIVE copies (number) AS (SELECT 1 UNION ALL SELECT number + 1 FROM copies LIMIT :copies),
                                  originals AS MATERIALIZED (SELECT * FROM ${table} WHERE ${condition})
                   INSERT INTO ${table} (${columns}) SELECT ${values} FROM copies CROSS JOIN originals`;
      database.prepare(sql).run({ ...run, copies: total / runs.length - 1 });
    }
  }
  const { count } = database.prepare('SELECT count(*) AS count FROM occurrences').get();
  database.pragma('journal_mode = WAL');
  database.close();
  if (count !== total) {
    throw new Error(`The ledger has ${count} occurrences instead of ${total}.`);
  }
}
