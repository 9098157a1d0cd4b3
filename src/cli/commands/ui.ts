import type { Command } from 'commander';
import { action, type Context } from '../context.js';
import { usageError } from '../options.js';

export const sessionOption = ['--session <id>', 'control this session, and open on it'] as const;

export function addUi(program: Command): void {
  program
    .command('ui')
    .description('Open the terminal UI. It shows what needs you, what is running and what is next')
    .option(...sessionOption)
    .action(
      action(async (cli, { session }: { session?: string }) => {
        await (await loadUi(cli)).openUi({ localState: cli.paths.state, remote: null, session });
      }),
    );
}

export function loadUi(cli: Context) {
  if (cli.json || !process.stdin.isTTY || !process.stdout.isTTY) {
    throw usageError(
      'The terminal UI needs a terminal, and has no JSON form.',
      'In a script, use `sal status --json`.',
    );
  }
  return import('../../tui/open.js');
}
