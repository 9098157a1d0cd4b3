import { resolve } from 'node:path';
import type { Command } from 'commander';

export interface InProject {
  cwd: string;
}

/** Adds `--cwd`, whose value is always an absolute path. */
export function inProject(command: Command): Command {
  const option = command.createOption('--cwd <dir>', 'the project').default(process.cwd(), 'this directory');
  return command.addOption(option.argParser((path) => resolve(path)));
}
