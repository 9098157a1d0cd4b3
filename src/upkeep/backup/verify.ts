import { closeSync, lstatSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import type Database from 'better-sqlite3';
import { SalError } from '../../base/errors.js';
import { hashFile } from '../../storage/hash-file.js';
import { schemaOf } from '../../storage/migrations.js';
import { packNames, storeIn } from '../../workspace/store/layout.js';
import { findManifest } from '../../workspace/store/manifest.js';
import { ArtifactChecker } from './copy-artifacts.js';
import { readDatabase, readMeta, referencedArtifacts } from './databases.js';
import {
  artifactsIn,
  type BackupManifest,
  ledgerName,
  type Member,
  readManifest,
  refusingDamage,
  sizeOfPlainFile,
} from './format.js';
import { parseRestoreNote, restoreNoteName } from './restore-note.js';

const fixedColumns = { meta: 'name,value', spent_keys: 'scope,key,occurrence_id,fingerprint,spent_at' };

/** Reads all of a backup, writes nothing, and refuses it as `damaged` unless it can be restored. */
export function verifyBackup(backup: string): BackupManifest {
  const manifest = readManifest(backup);
  refusingDamage(backup, () => {
    checkListing(manifest);
    for (const member of manifest.files) {
      checkMember(backup, member);
    }
    checkLedger(backup, manifest);
    for (const { path } of manifest.files.filter((file) => file.path.startsWith('plugin-data/'))) {
      checkDatabase(backup, path);
    }
    checkStoreListing(backup, manifest);
    const checker = new ArtifactChecker(storeIn(backup));
    for (const digest of artifactsIn(manifest)) {
      checker.check(digest);
    }
  });
  return manifest;
}

function checkListing(manifest: BackupManifest): void {
  const listed = new Set(manifest.files.map(({ path }) => path));
  if (listed.size < manifest.files.length) {
    throw new Error('it lists a file twice');
  }
  const hasManifest = (digest: string) => listed.has(artifactMember(digest, 'manifest.json'));
  if (!listed.has(ledgerName) || !artifactsIn(manifest).every(hasManifest)) {
    throw new Error('its list of files is incomplete');
  }
}

/** Whatever will be read must be listed, because only a listed file is known to be a plain one. */
function checkStoreListing(backup: string, manifest: BackupManifest): void {
  const store = storeIn(backup);
  const listed = new Set(manifest.files.map(({ path }) => path));
  const tars = artifactsIn(manifest)
    .filter((digest) => findManifest(store, digest)?.version === 1)
    .map((digest) => artifactMember(digest, 'tree.tar'));
  if (![...tars, ...packNames(store.packs).map((name) => `packs/${name}`)].every((path) => listed.has(path))) {
    throw new Error('its list of files is incomplete');
  }
}

function artifactMember(digest: string, name: string): string {
  return `artifacts/${digest.replace(':', '-')}/${name}`;
}

export function checkMember(top: string, { path, bytes, sha256 }: Member): void {
  if (sizeOfPlainFile(top, path) !== bytes || hashFile(join(top, path)) !== sha256) {
    throw new Error(`${path} does not match its checksum`);
  }
}

export function checkLedger(backup: string, manifest: BackupManifest): void {
  checkDatabase(backup, ledgerName, (database) => {
    checkFixedTables(database);
    if (schemaOf(database) !== manifest.schema || readMeta(database, 'epoch') !== manifest.epoch) {
      throw new Error('its ledger is not the one that it describes');
    }
    const note = readMeta(database, restoreNoteName);
    if (note !== undefined) {
      parseRestoreNote(note);
    }
    const accountedFor = new Set([...artifactsIn(manifest), ...manifest.missing_artifacts]);
    const lacking = referencedArtifacts(database).find((digest) => !accountedFor.has(digest));
    if (lacking) {
      throw new Error(`it lacks the artifact ${lacking}`);
    }
  });
}

export function checkDatabase(
  backup: string,
  path: string,
  checkContent?: (database: Database.Database) => void,
): void {
  requireSelfContained(join(backup, path));
  readDatabase(join(backup, path), (database) => {
    const verdict = database.pragma('integrity_check(1)', { simple: true });
    if (verdict !== 'ok') {
      throw new SalError('damaged', `${path} is corrupt (${verdict})`);
    }
    checkContent?.(database);
  });
}

/** SQLite would read a log that no checksum covers, or make one beside the file. */
function requireSelfContained(path: string): void {
  const writeAndReadVersions = Buffer.alloc(2);
  const descriptor = openSync(path, 'r');
  try {
    readSync(descriptor, writeAndReadVersions, 0, 2, 18);
  } finally {
    closeSync(descriptor);
  }
  const hasLog = ['-wal', '-journal'].some((suffix) => lstatSync(path + suffix, { throwIfNoEntry: false }));
  if (hasLog || writeAndReadVersions.includes(2)) {
    throw new Error(`${path} has been opened for writing`);
  }
}

/** A restore writes to these, and nothing may divert its writes. */
function checkFixedTables(database: Database.Database): void {
  const kindsOf = database.prepare('SELECT group_concat(type) FROM sqlite_schema WHERE lower(tbl_name) = ?').pluck();
  const columnsOf = database.prepare('SELECT group_concat(name) FROM pragma_table_info(?)').pluck();
  for (const [table, columns] of Object.entries(fixedColumns)) {
    if (!/^table(,index)*$/.test(String(kindsOf.get(table))) || columnsOf.get(table) !== columns) {
      throw new Error(`its ledger has no proper table ${table}`);
    }
  }
}
