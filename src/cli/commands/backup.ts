import type { Command } from 'commander';
import { lazily } from '../context.js';
import { mutating, paged } from '../options.js';

const actions = () => import('../backup-actions.js');

export function addBackup(program: Command): void {
  const backup = program.command('backup').description('Copies of the ledger, settings, artifacts and plugin storage');

  mutating(backup, 'create')
    .description('Take a backup and verify it, with the daemon up or down')
    .option('--out <path>', 'a new directory, which becomes the backup (default: in STATE/backups)')
    .action(lazily(actions, 'create'));

  paged(backup, 'list').description('List the backups in the state directory').action(lazily(actions, 'list'));

  backup
    .command('verify <path>')
    .description('Read all of a backup, and say whether it can be restored')
    .action(lazily(actions, 'verify'));

  mutating(backup, 'restore <path>')
    .description('Go back to a backup, setting the present ledger aside. The daemon must be stopped')
    .option('--yes', "don't ask")
    .action(lazily(actions, 'restore'));
}
