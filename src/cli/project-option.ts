import { resolve } from 'node:path';
import type { Command } from 'commander';

export interface InProject {
  cwd: string;
}

/** Adds `--cwd`, as an absolute path. An empty one stays empty, so that `Context` refuses it. */
export function inProject(command: Command): Command {
  const option = command.createOption('--cwd <dir>', 'the project').default(process.cwd(), 'this directory');
  return command.addOption(option.argParser((path) => path && resolve(path)));
}
