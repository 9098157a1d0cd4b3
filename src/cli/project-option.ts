import { resolve } from 'node:path';
import type { Command } from 'commander';
import { shellQuote } from '../base/shell-words.js';

export interface InProject {
  cwd: string;
}

/** Adds `--cwd`, whose value is always an absolute path. */
export function inProject(command: Command): Command {
  const option = command.createOption('--cwd <dir>', 'the project').default(process.cwd(), 'this directory');
  return command.addOption(option.argParser((path) => resolve(path)));
}

/** A command to type next, which names the project unless that is the present directory. */
export function suggested(command: string, project: string): string {
  return `sal ${command}${project === process.cwd() ? '' : ` --cwd ${shellQuote(project)}`}`;
}
