import { createInterface } from 'node:readline';
import { SalError } from '../base/errors.js';
import type { Context } from './context.js';

/** For a command that was not given `--yes`: asks at a terminal, and refuses anywhere else. */
export async function confirm(cli: Context, consequences: string, details?: Record<string, unknown>): Promise<void> {
  if (cli.json || !process.stdin.isTTY) {
    throw new SalError('invalid_input', consequences, 'Nothing was changed. To go ahead, add --yes.', details);
  }
  cli.note(consequences);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    terminal.once('close', () => resolve(''));
    terminal.question('Go ahead? [y/N] ', resolve);
  });
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) {
    throw new SalError('invalid_input', 'Nothing was changed.');
  }
}
