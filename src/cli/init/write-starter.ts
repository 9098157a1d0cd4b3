import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { codeOf, messageOf, SalError } from '../../base/errors.js';
import { printable } from '../../base/printable.js';
import { shellQuote } from '../../base/shell-words.js';
import { nextCommands, sections } from '../../display/format.js';
import type { Context } from '../context.js';
import { Project } from './project.js';
import { starterFor } from './starter.js';

export function writeStarter(cli: Context, file = 'plan.yaml'): void {
  const { kind, hasTests, plan, yaml } = starterFor(new Project(process.cwd(), process.env));
  try {
    writeFileSync(file, file.endsWith('.json') ? `${JSON.stringify(plan, null, 2)}\n` : yaml, { flag: 'wx' });
  } catch (error) {
    throw codeOf(error) === 'EEXIST'
      ? new SalError('conflict', `${file} exists, and was left as it is.`, 'Name another file.')
      : new SalError('invalid_input', `Can't write ${file}: ${messageOf(error)}.`);
  }
  const check = plan.acceptance?.[0]?.command;
  const found = kind
    ? ` for ${kind}. ${hasTests ? 'Its check is' : 'No tests were found, so its check is only'}: ${check}`
    : '. Nothing was found here to build or test, so it is an example.';
  cli.print({ plan: { path: resolve(file) } }, () =>
    sections(printable(`Wrote ${file}${found}`), nextCommands([`sal run ${shellQuote(file)}`])),
  );
}
