import type Database from 'better-sqlite3';
import { editedRemedy, editedWarning, isEdited, type PlanFile } from '../../base/plan-file.js';
import type { StatePaths } from '../../base/state-paths.js';
import { latestSchema, schemaOf } from '../../storage/migrations.js';
import { readFacts } from '../health/facts.js';
import { outdatedByFile } from '../health/outdated.js';
import { ledgerProblems } from '../health/problems.js';
import { fault, fine, type Verdict, warning } from './finding.js';

/** What `sal health` finds in the ledger, and plan files that have been edited since they were bound. */
export function checkHealth(paths: StatePaths, database: Database.Database): Verdict[] {
  if (schemaOf(database) !== latestSchema()) {
    return [];
  }
  const planned = database.prepare<[], PlanFile & { name: string }>(
    `SELECT name, plan_file AS path, plan_file_hash AS sha256
     FROM lineages JOIN definitions ON lineage_id = lineages.id AND status <> 'cancelled' WHERE plan_file IS NOT NULL`,
  );
  const problems = [...ledgerProblems(readFacts(database), Date.now()), ...outdatedByFile(database, paths.settings)];
  const verdicts = [
    ...problems.map(({ message, remedy }) => fault(message, remedy)),
    ...planned
      .all()
      .filter(isEdited)
      .map((file) => warning(editedWarning(file.name, file), editedRemedy)),
  ];
  return verdicts.length > 0 ? verdicts : [fine('No schedule is held, failing or overdue.')];
}
