import { resolve } from 'node:path';
import { dropScanData } from '../audit/queue/reset.js';
import { printable } from '../base/printable.js';
import { formatCount } from '../base/quantities.js';
import { realPath } from '../base/state-paths.js';
import { fields, nextCommands, sections } from '../display/format.js';
import { asOwner } from '../storage/owner.js';
import type { Backup } from '../upkeep/backup/format.js';
import { resetLedger } from '../upkeep/backup/reset-ledger.js';
import { withDaemonStopped } from '../upkeep/backup/state-access.js';
import { rehearseUpgrade, schemaStatus, upgradeLedger } from '../upkeep/backup/upgrade.js';
import { gapsOf, takeBackup } from './backup-actions.js';
import { confirm } from './confirm.js';
import type { Context } from './context.js';
import { freeSpace } from './free-space.js';

interface MigrateOptions {
  status?: boolean;
  dryRun?: boolean;
}

interface ResetOptions {
  cwd?: string;
  data?: boolean;
  hard?: boolean;
  yes?: boolean;
}

export function migrate(cli: Context, { status, dryRun }: MigrateOptions): void {
  const paths = cli.ownPaths;
  const before = schemaStatus(paths);
  const isDue = before.pending.length > 0;
  if (isDue && !status && !dryRun) {
    const backup = withDaemonStopped(paths, () => upgradeLedger(paths));
    const db = { ...schemaStatus(paths), applied: before.pending };
    cli.warn(backup ? gapsOf(backup) : []);
    cli.print({ db, backup }, () =>
      sections(`Migrated from schema ${before.schema} to ${db.schema}.`, backupLine(backup)),
    );
    return;
  }
  const isRehearsed = isDue && dryRun && before.schema > 0;
  if (isRehearsed) {
    asOwner(paths.state, () => rehearseUpgrade(paths));
  }
  cli.print({ db: { ...before, applied: [] }, backup: null }, () =>
    sections(
      fields({
        Schema: before.schema || 'no ledger yet',
        Latest: before.latest,
        Pending: before.pending.join(', ') || 'nothing',
      }),
      isRehearsed && 'They apply cleanly to a copy. The ledger was not changed.',
      isDue && nextCommands(['sal db migrate']),
    ),
  );
}

export async function reset(cli: Context, { cwd, data, hard, yes = false }: ResetOptions): Promise<void> {
  const project = cwd === undefined ? undefined : realPath(resolve(cwd));
  if (hard) {
    await resetHard(cli, yes);
  } else if (data) {
    await resetData(cli, project, yes);
  } else {
    dropScanData(cli.paths.state, project);
    const document = { reset: { scope: 'scan', project: project ?? null }, backup: null };
    cli.print(document, () => `Dropped the scan data of ${printable(project ?? 'every project')}.`);
  }
}

async function resetData(cli: Context, project: string | undefined, yes: boolean): Promise<void> {
  const owner = printable(project ?? 'every project');
  if (!yes) {
    await confirm(cli, `This would drop the scan data, queue entries and plugin storage of ${owner}.`);
  }
  const backup = await takeBackup(cli, { reason: 'reset' });
  cli.warn(gapsOf(backup));
  const { entries } = await freeSpace(cli, 'db.reset', { project });
  dropScanData(cli.paths.state, project);
  const dropped = `the scan data, ${formatCount(entries, 'queue entry', 'queue entries')} and the plugin storage`;
  cli.print({ reset: { scope: 'data', project: project ?? null, entries }, backup }, () =>
    sections(`Dropped ${dropped} of ${owner}.`, backupLine(backup)),
  );
}

async function resetHard(cli: Context, yes: boolean): Promise<void> {
  if (!yes) {
    withDaemonStopped(cli.ownPaths, () => {});
    await confirm(
      cli,
      `This would forget every job, schedule and queue entry, and all plugin storage, in ${cli.paths.state}.`,
    );
  }
  const { backup, reset } = resetLedger(cli.ownPaths);
  cli.warn([
    ...(backup ? gapsOf(backup) : ['No backup was taken, because the ledger is missing or corrupt.']),
    ...(reset.has_all_keys ? [] : ['Not every spent key could be read, so a key that is used again may run again.']),
  ]);
  cli.print({ reset: { scope: 'hard', ...reset }, backup }, () =>
    sections(`The ledger is empty. The old one is in ${printable(reset.set_aside)}.`, backupLine(backup)),
  );
}

function backupLine(backup: Backup | null): string | null {
  return backup && `A backup from before is ${printable(backup.path)}.`;
}
