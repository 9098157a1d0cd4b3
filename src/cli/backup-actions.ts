import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { printable } from '../base/printable.js';
import { formatBytes, formatCount } from '../base/quantities.js';
import { typedPath } from '../base/state-paths.js';
import { fields, formatTime, nextCommands, sections } from '../display/format.js';
import { pageOf } from '../display/page-of.js';
import { latestSchema } from '../storage/migrations.js';
import { asOwner } from '../storage/owner.js';
import { backupsDirectory, listBackups } from '../upkeep/backup/catalog.js';
import { type BackupRequest, createBackup } from '../upkeep/backup/create.js';
import { type Backup, describeBackup } from '../upkeep/backup/format.js';
import { type Forgotten, previewRestore, restoreBackup } from '../upkeep/backup/restore.js';
import { requireLedger } from '../upkeep/backup/upgrade.js';
import { verifyBackup } from '../upkeep/backup/verify.js';
import { confirm } from './confirm.js';
import type { Context } from './context.js';
import { usageError } from './options.js';

export async function create(cli: Context, { out }: { out?: string }): Promise<void> {
  if (out === '') {
    throw usageError('--out needs a path.');
  }
  const backup = await takeBackup(cli, { reason: 'manual', out: out && typedPath(out) });
  printBackup(cli, backup, 'Backed up and verified.');
}

/** The copy is made by this process, so it has the caller's rights, and the daemon is never held up. */
export async function takeBackup(cli: Context, request: BackupRequest): Promise<Backup> {
  const paths = cli.ownPaths;
  requireLedger(paths);
  // Without a daemon that answers, nothing is being pruned.
  await cli.query('backup.hold', {}).catch(() => {});
  const take = () => createBackup(paths, { ...request, onProgress: cli.showProgress });
  return request.out ? take() : asOwner(paths.state, take);
}

export function list(cli: Context, { offset }: { offset?: number }): void {
  const backups = listBackups(cli.ownPaths, (message) => cli.warn([message]));
  const page = pageOf(backups, offset);
  const empty = 'The state directory has no backups. Those taken with --out are not listed.';
  cli.printPage(page, empty, ['TAKEN', 'REASON', 'SCHEMA', 'SIZE', 'PATH'], (backup) => [
    formatTime(backup.created_at),
    backup.reason,
    backup.schema,
    formatBytes(backup.bytes),
    backup.path,
  ]);
}

export function verify(cli: Context, given: string): void {
  const path = locate(cli, given);
  printBackup(cli, describeBackup(path, verifyBackup(path)), 'The backup is sound.');
}

export async function restore(cli: Context, given: string, { yes }: { yes?: boolean }): Promise<void> {
  const path = locate(cli, given);
  if (!yes) {
    const preview = previewRestore(cli.ownPaths, path);
    await confirm(cli, `Restoring ${path} would forget ${describeForgotten(preview.restore)}`, preview);
  }
  const restored = restoreBackup(cli.ownPaths, path);
  cli.warn([...gapsOf(restored.backup), ...schemaWarnings(restored.backup)]);
  cli.print(restored, ({ restore }) =>
    sections(
      `Restored ${printable(path)}, forgetting ${describeForgotten(restore)}`,
      `What it replaced is in ${printable(restore.set_aside)}.`,
      nextCommands(['sal daemon start', 'sal inbox list', 'sal schedules resume --restored']),
    ),
  );
}

export function describeForgotten({ since, until, forgotten_runs, has_all_keys }: Forgotten): string {
  const period = `everything from ${formatTime(since)} to ${formatTime(until)}`;
  const keys = has_all_keys
    ? `That includes ${formatCount(forgotten_runs, 'run')}, whose keys stay spent.`
    : 'Not every key spent since can be read, so idle jobs are held too, and a key that is used again may run again.';
  return `${period}.\n${keys}\nUnresolved work comes back blocked, and schedules paused.`;
}

/** A path, or the name of a backup in the state directory. */
function locate({ paths }: Context, given: string): string {
  if (given === '') {
    throw usageError('The path of the backup is empty.', 'See `sal backup list`.');
  }
  const listed = join(backupsDirectory(paths), given);
  return !existsSync(given) && existsSync(listed) ? listed : typedPath(given);
}

function printBackup(cli: Context, backup: Backup, verdict: string): void {
  cli.warn(gapsOf(backup));
  cli.print({ backup }, () =>
    sections(
      verdict,
      fields({
        Path: backup.path,
        Taken: formatTime(backup.created_at),
        Schema: backup.schema,
        Artifacts: backup.artifacts,
        Size: formatBytes(backup.bytes),
      }),
    ),
  );
}

export function gapsOf({ missing_artifacts, missing_files }: Backup): string[] {
  const artifacts = missing_artifacts.length > 0 ? [formatCount(missing_artifacts.length, 'artifact')] : [];
  return [...artifacts, ...missing_files].map((gap) => `The backup lacks ${gap}, lost or damaged before it was taken.`);
}

function schemaWarnings({ schema }: Backup): string[] {
  if (schema === latestSchema()) {
    return [];
  }
  const fate =
    schema > latestSchema() ? 'refuses: run a newer build' : 'would migrate: to downgrade, run the older one';
  return [`The ledger now has schema ${schema}, which this build of sal ${fate}.`];
}
