import type { Command } from 'commander';
import { printable } from '../../base/printable.js';
import { table } from '../../display/format.js';
import { action, type Context } from '../context.js';
import { mutating, usageError } from '../options.js';

const editor = () => import('../../core/settings/edit-settings.js');

export function addConfig(program: Command): void {
  const config = program.command('config').description('Settings. Needs no daemon');

  config
    .command('get <key>')
    .description('Print a setting')
    .action(action((cli, key: string) => printSetting(cli, key)));

  mutating(config, 'set <key> <value>')
    .description('Change a setting. Give a list or a group as JSON')
    .action(
      action(async (cli, key: string, value: string) => {
        (await editor()).setTypedSetting(cli.ownPaths.settings, key, value);
        await printSetting(cli, key, await afterEdit(cli));
      }),
    );

  mutating(config, 'reset [key]')
    .description('Put a setting back to its default')
    .option('--all', 'every setting')
    .action(
      action(async (cli, key: string | undefined, { all = false }: { all?: boolean }) => {
        if (all === (key !== undefined)) {
          throw usageError('Give either a key, or --all.');
        }
        const { resetSetting, resetAllSettings } = await editor();
        if (key === undefined) {
          resetAllSettings(cli.ownPaths.settings);
        } else {
          resetSetting(cli.ownPaths.settings, key);
        }
        const warnings = await afterEdit(cli);
        cli.print({ reset: { key: key ?? null }, warnings }, () => `Reset ${printable(key ?? 'every setting')}.`);
      }),
    );

  config
    .command('list')
    .description('Print every setting in force')
    .action(
      action(async (cli) => {
        const settings = (await editor()).listSettings(cli.ownPaths.settings);
        const rows = Object.entries(settings).map(([key, value]) => [key, spell(value)]);
        cli.print({ settings }, () => table(['KEY', 'VALUE'], rows));
      }),
    );
}

export async function afterEdit(cli: Context): Promise<string[]> {
  return (await import('../settings-changed.js')).settingsChanged(cli);
}

async function printSetting(cli: Context, key: string, warnings?: string[]): Promise<void> {
  const value = (await editor()).getSetting(cli.ownPaths.settings, key);
  cli.print({ setting: { key, value }, warnings }, () => printable(spell(value)));
}

function spell(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}
