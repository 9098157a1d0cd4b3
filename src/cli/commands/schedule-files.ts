import type { Command } from 'commander';
import { lazily } from '../context.js';

export function addScheduleFileCommands(schedules: Command): void {
  schedules
    .command('sync [file]')
    .description('Make the schedules of this host match a file (default: sal.yaml)')
    .option('--dry-run', 'only show what would differ')
    .option('--prune', 'cancel the schedules that the file once declared, and no longer does')
    .action(lazily(() => import('../schedule-file/sync.js'), 'sync'));

  schedules
    .command('export')
    .description("Print this host's schedules as a sal.yaml")
    .action(lazily(() => import('../schedule-file/export.js'), 'exportSchedules'));

  schedules
    .command('import <crontab>')
    .description('Print a crontab, or - for standard input, as a sal.yaml. Nothing is changed')
    .option('--system', 'read a user before each command, as in /etc/crontab')
    .action(lazily(() => import('../crontab/import.js'), 'importCrontab'));
}
