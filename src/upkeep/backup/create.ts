import { lstatSync, readdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { crashPoint } from '../../base/crash-points.js';
import { SalError } from '../../base/errors.js';
import { version } from '../../base/installation.js';
import { realPath, type StatePaths } from '../../base/state-paths.js';
import { identityOf } from '../../executors/process-table.js';
import { makeDirectory, publish, removeTree, writeDurably } from '../../storage/durable.js';
import { schemaOf } from '../../storage/migrations.js';
import { giveToOwner } from '../../storage/owner.js';
import { readLedger } from '../../storage/read-ledger.js';
import { isWithin } from '../../workspace/file-names.js';
import type { OnProgress } from '../../workspace/file-threads.js';
import { storeIn } from '../../workspace/store/layout.js';
import { backupsDirectory, listBackups, timedName } from './catalog.js';
import { copyCompanions } from './companions.js';
import { backUpArtifacts } from './copy-artifacts.js';
import { readDatabase, readMeta, referencedArtifacts, snapshot } from './databases.js';
import {
  type Backup,
  describeBackup,
  ledgerName,
  manifestName,
  manifestText,
  measure,
  readManifest,
  refusingDamage,
} from './format.js';
import { explaining } from './state-access.js';
import { checkLedger } from './verify.js';

export interface BackupRequest {
  /** Those that are not `manual` are automatic: they share artifacts with the state, and only a few are kept. */
  reason: 'manual' | 'migration' | 'reset' | 'scheduled';
  /** How many of that reason are kept, if it is automatic. */
  keep?: number;
  /** An absolute path. By default, a new name in the state directory's backups. */
  out?: string;
  onProgress?: OnProgress;
}

const automaticKept = 5;
const mostTries = 3;

/** Takes a backup and verifies it, whether or not a daemon runs. Until it is whole, it has a hidden name. */
export function createBackup(paths: StatePaths, request: BackupRequest): Backup {
  const path = request.out ?? join(backupsDirectory(paths), timedName(Date.now(), request.reason));
  return explaining(`back up ${paths.ledger} to ${path}`, () => {
    requireFreePlace(paths, path);
    makeDirectory(dirname(path));
    removeAbandoned(dirname(path));
    const partial = partialIn(dirname(path));
    try {
      fillConsistently(paths, partial, request);
      const manifest = readManifest(partial);
      refusingDamage(path, () => checkLedger(partial, manifest));
      // A restore reads it as the state's owner.
      giveToOwner(paths.state, partial);
      crashPoint('backup-staged');
      publish(partial, path);
      const backup = describeBackup(path, manifest);
      removeSuperseded(paths, backup, request.keep);
      return backup;
    } finally {
      removeTree(partial);
    }
  });
}

function requireFreePlace(paths: StatePaths, path: string): void {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats && !(stats.isDirectory() && readdirSync(path).length === 0)) {
    throw new SalError('conflict', `${path} exists already.`, 'Give --out a new path, which becomes the backup.');
  }
  const isIn = (directory: string) => isWithin(realPath(directory), realPath(path));
  if ([paths.artifacts, paths.packs, paths.roots, paths.spares, paths.logs, paths.cache, paths.scratch].some(isIn)) {
    throw new SalError('invalid_input', `${path} is in a directory that sal clears.`, 'Choose another place.');
  }
}

function partialIn(directory: string): string {
  return join(directory, `.sal-backup-${process.pid}.partial`);
}

function removeAbandoned(directory: string): void {
  for (const name of readdirSync(directory)) {
    const pid = /^\.sal-backup-(\d+)\.partial$/.exec(name)?.[1];
    if (pid && identityOf(Number(pid)) === null && lstatSync(join(directory, name)).uid === process.geteuid?.()) {
      removeTree(join(directory, name));
    }
  }
}

/** A daemon that starts meanwhile knows of no hold, and may prune what the snapshot still refers to. */
function fillConsistently(paths: StatePaths, partial: string, request: BackupRequest): void {
  for (let tries = 1; ; tries++) {
    removeTree(partial);
    const missing = fill(paths, partial, request);
    const stillWanted = new Set(missing.length > 0 ? readLedger(paths, referencedArtifacts) : []);
    if (tries === mostTries || missing.every((digest) => stillWanted.has(digest))) {
      return;
    }
  }
}

/** Returns the artifacts that had to be left out. */
function fill(paths: StatePaths, partial: string, { reason, onProgress }: BackupRequest): string[] {
  const store = storeIn(partial);
  makeDirectory(store.artifacts);
  const created_at = Date.now();
  readLedger(paths, (database) => snapshot(database, join(partial, ledgerName)));
  const missing_files = copyCompanions(paths.state, partial);
  const { digests, ...identity } = readDatabase(join(partial, ledgerName), (database) => ({
    schema: schemaOf(database),
    epoch: readMeta(database, 'epoch') ?? '',
    digests: referencedArtifacts(database),
  }));
  const missing_artifacts = backUpArtifacts(paths, store, digests, {
    shares: reason !== 'manual',
    onProgress: (done) => onProgress?.({ phase: 'copying artifacts', done, total: null }),
  });
  const files = filesUnder(partial).map((path) => measure(partial, path));
  const facts = { created_at, reason, sal_version: version, ...identity, state: paths.state };
  writeDurably(join(partial, manifestName), manifestText({ ...facts, files, missing_artifacts, missing_files }));
  return missing_artifacts;
}

/** macOS keeps attributes in hidden files on some filesystems, and they are no part of the backup. */
function filesUnder(top: string): string[] {
  return readdirSync(top, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.name.startsWith('.'))
    .map((entry) => relative(top, join(entry.parentPath, entry.name)))
    .sort();
}

/** A migration that is tried again and again replaces its own backup, and so pushes out none of an older schema. */
function removeSuperseded(paths: StatePaths, made: Backup, keep = automaticKept): void {
  if (made.reason === 'manual') {
    return;
  }
  const others = listBackups(paths).filter(({ reason, path }) => reason === made.reason && path !== made.path);
  const kept = others
    .filter(({ reason, schema }) => reason !== 'migration' || schema !== made.schema)
    .slice(0, keep - 1);
  for (const { path } of others.filter((backup) => !kept.includes(backup))) {
    publish(path, partialIn(dirname(path)));
    removeTree(partialIn(dirname(path)));
  }
}
