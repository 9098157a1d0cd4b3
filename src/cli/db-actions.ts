import { createBackup } from '../backup/create.js';
import type { Backup } from '../backup/format.js';
import { resetLedger } from '../backup/reset-ledger.js';
import { asOwner, withDaemonStopped } from '../backup/state-access.js';
import { rehearseUpgrade, requireLedger, schemaStatus, upgradeLedger } from '../backup/upgrade.js';
import { printable } from '../base/printable.js';
import { dropEntriesAndPluginStorage, dropScanData } from '../queue/reset.js';
import { openLedger } from '../storage/open-ledger.js';
import { gapsOf } from './backup-actions.js';
import { confirm } from './confirm.js';
import type { Context } from './context.js';
import { fields, nextCommands, sections } from './format.js';

export interface MigrateOptions {
  status?: boolean;
  dryRun?: boolean;
}

export interface ResetOptions {
  cwd?: string;
  data?: boolean;
  hard?: boolean;
  yes?: boolean;
}

export function migrate(cli: Context, { status, dryRun }: MigrateOptions): void {
  const { paths } = cli;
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
    asOwner(paths, () => rehearseUpgrade(paths));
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

export async function reset(cli: Context, options: ResetOptions): Promise<void> {
  if (options.hard) {
    await resetHard(cli, options);
  } else if (options.data) {
    await resetData(cli, options);
  } else {
    dropScanData(cli.paths.state);
    cli.print({ reset: { scope: 'scan' }, backup: null }, () => 'Dropped the scan data.');
  }
}

async function resetData(cli: Context, { yes }: ResetOptions): Promise<void> {
  const { paths } = cli;
  if (!yes) {
    await confirm(cli, `This would drop every queue entry, and all plugin storage, in ${paths.state}.`);
  }
  const backup = withDaemonStopped(paths, () => {
    requireLedger(paths);
    const taken = createBackup(paths, { reason: 'reset' });
    const database = openLedger(paths.ledger);
    try {
      dropScanData(paths.state);
      dropEntriesAndPluginStorage(database, paths.state);
    } finally {
      database.close();
    }
    return taken;
  });
  cli.print({ reset: { scope: 'data' }, backup }, () => sections('Dropped.', backupLine(backup)));
}

async function resetHard(cli: Context, { yes }: ResetOptions): Promise<void> {
  if (!yes) {
    withDaemonStopped(cli.paths, () => {});
    await confirm(
      cli,
      `This would forget every job, schedule and queue entry, and all plugin storage, in ${cli.paths.state}.`,
    );
  }
  const { backup, reset } = resetLedger(cli.paths);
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
