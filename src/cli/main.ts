import { CommanderError } from 'commander';
import { codeOf, SalError } from '../base/errors.js';
import { printableJson, printableLines } from '../base/printable.js';
import { paint } from '../display/format.js';
import { buildProgram } from './program.js';

function report(caught: unknown): void {
  if (
    caught instanceof CommanderError &&
    ['commander.help', 'commander.helpDisplayed', 'commander.version'].includes(caught.code)
  ) {
    process.exitCode = caught.exitCode === 0 ? 0 : 2;
    return;
  }
  const error =
    caught instanceof CommanderError
      ? new SalError('invalid_input', caught.message.replace(/^error: /, ''), 'Add --help to see the usage.')
      : SalError.from(caught);
  const dashes = process.argv.indexOf('--');
  if (process.argv.slice(0, dashes === -1 ? undefined : dashes).includes('--json')) {
    process.stdout.write(`${printableJson({ error })}\n`);
  } else {
    const text = printableLines([error.message, error.hint].filter(Boolean).join('\n'));
    process.stderr.write(`${paint('Error:', 'red', process.stderr)} ${text}\n`);
  }
  process.exitCode = error.exitCode;
}

// A reader such as `head` may leave early. The status is that of a program ended by SIGPIPE.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 141 : 1));
}

buildProgram(process.argv[2]).parseAsync().catch(report);
