import type Database from 'better-sqlite3';
import { formatCount } from '../../base/quantities.js';
import type { StatePaths } from '../../base/state-paths.js';
import { latestSchema, schemaOf } from '../../storage/migrations.js';
import { ledgerRemedy } from '../../storage/read-ledger.js';
import { packNames, retiredName } from '../../workspace/store/layout.js';
import { ArtifactChecker } from '../backup/copy-artifacts.js';
import { referencedArtifacts } from '../backup/databases.js';
import { fault, fine, someOf, type Verdict, warning } from './finding.js';

export function checkLedger(database: Database.Database): Verdict[] {
  const verdict = String(database.pragma('integrity_check(3)', { simple: true }));
  if (verdict !== 'ok') {
    return [fault(`The ledger is corrupt: ${verdict.replaceAll('\n', ' ')}.`, ledgerRemedy)];
  }
  const orphan = database.prepare('SELECT "table" FROM pragma_foreign_key_check LIMIT 1').pluck().get();
  if (orphan) {
    return [fault(`The ledger's table ${orphan} refers to a record that is gone.`, ledgerRemedy)];
  }
  const schema = schemaOf(database);
  const mismatch = `The ledger has schema ${schema}, and this build of sal has ${latestSchema()}.`;
  if (schema > latestSchema()) {
    return [fault(mismatch, 'Run the newer build, or restore a backup that this one made: `sal backup list`.')];
  }
  if (schema < latestSchema()) {
    return [
      warning(mismatch, 'The next start of this build backs it up and migrates it. See `sal db migrate --status`.'),
    ];
  }
  return [fine(`The ledger is intact, at schema ${schema}.`)];
}

/** Reads every byte of every artifact that a record refers to. */
export function checkArtifacts(paths: StatePaths, database: Database.Database): Verdict[] {
  const digests = referencedArtifacts(database);
  const checker = new ArtifactChecker(paths, { marksDamage: true });
  const unsound = digests.filter((digest) => !checker.isSound(digest));
  // A running daemon may have pruned one meanwhile.
  const stillReferred = new Set(unsound.length > 0 ? referencedArtifacts(database) : []);
  const lost = unsound.filter((digest) => stillReferred.has(digest));
  if (lost.length === 0) {
    return [fine(`Checked ${formatCount(digests.length, 'artifact')}.`)];
  }
  const remedy =
    'Running a plan on the same files stores them again, and so does copying the packs and artifacts of a backup. ' +
    'Otherwise cancel what needs it, and `sal prune` its records.';
  const packs = packNames(paths.packs).filter((name) => name === retiredName(name));
  const where = packs.length > 0 ? ` The damage is in ${someOf(packs)}.` : '';
  const count = formatCount(lost.length, 'artifact is', 'artifacts are');
  return [fault(`${count} missing or damaged: ${someOf(lost)}.${where}`, remedy)];
}
