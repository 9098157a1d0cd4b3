import { type Command, type CommandOptions, InvalidArgumentError, Option } from 'commander';
import { SalError } from '../base/errors.js';
import { parseLimit } from '../base/quantities.js';
import type { Extensions } from '../protocol/records.js';
import { requestOptions } from './help.js';

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) {
    throw new InvalidArgumentError('It must be a whole number.');
  }
  return Number(text);
}

export function integer(text: string): number {
  if (!/^[+-]?\d{1,15}$/.test(text)) {
    throw new InvalidArgumentError('It must be a whole number, such as 5 or -1.');
  }
  return Number(text);
}

export function revisionOf(kind: 'task' | 'job' | 'schedule') {
  return ['--revision <n>', `the revision of the ${kind} that you reviewed`, wholeNumber] as const;
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Adds a subcommand that changes something, with the options that every such command takes. */
export function mutating(parent: Command, nameAndArguments: string): Command {
  return parent
    .command(nameAndArguments)
    .addOption(new Option('--request-id <id>', 'repeat a request safely after a lost reply').helpGroup(requestOptions))
    .addOption(new Option('--takeover', 'take the session from the client that controls it').helpGroup(requestOptions));
}

/** Adds a subcommand that prints one page of a list. */
export function paged(parent: Command, nameAndArguments: string, options?: CommandOptions): Command {
  return parent.command(nameAndArguments, options).option('--offset <n>', 'start at this item', wholeNumber);
}

export function withExtend(command: Command): Command {
  const description = 'raise a limit to a new total, such as runtime_ms=2h or max_steps=4 (repeatable)';
  return command.option('--extend <limit=value>', description, addLimit);
}

export function addLimit(text: string, earlier: Extensions = {}): Extensions {
  return { ...earlier, ...parseLimit(text) };
}

/** Splits a command's operands into those before `--` and the command line after it. */
export function splitAtDashes(operands: string[]): { named: string[]; commandLine: string[] } {
  const dashes = process.argv.indexOf('--', 2);
  const commandLine = dashes === -1 ? [] : process.argv.slice(dashes + 1);
  return { named: operands.slice(0, operands.length - commandLine.length), commandLine };
}

export function usageError(message: string, hint?: string): SalError {
  return new SalError('invalid_input', message, hint);
}
