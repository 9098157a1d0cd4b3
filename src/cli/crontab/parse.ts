// The syntax of crontab(5), as Debian's cron and cronie have it.

import { SalError } from '../../base/errors.js';
import { limits } from '../../base/limits.js';
import { formatBytes } from '../../base/quantities.js';
import { oddSpace, slipError, smartQuote } from '../../base/typing-slips.js';

export interface CronJob {
  line: number;
  /** The line as it was written. */
  text: string;
  /** Five fields, or an alias. */
  timing: string;
  user?: string;
  command: string;
  /** What follows the first `%`. */
  input?: string;
  /** The variables that are set above it. */
  variables: Record<string, string>;
  /** The comment just above it. */
  comment?: string;
}

const assignment = /^(?:"([^"=]+)"|'([^'=]+)'|([^\s="']+))[ \t]*=[ \t]*(.*[^ \t])?/s;
/** cronie takes a dash before the time to mean that the run is not logged. */
const job = /^-?(@\w+|[\d*~]\S*(?:[ \t]+\S+){4})[ \t]+(.+)$/s;

export function parseCrontab(text: string, file: string, hasUsers: boolean): CronJob[] {
  const jobs: CronJob[] = [];
  const variables = new Map<string, string>();
  let repeatedLength = 0;
  let comment: string | undefined;
  for (const [index, written] of text.split(/\r\n?|\n/).entries()) {
    const line = written.replace(/^[ \t]+/, '');
    const [, ...parts] = assignment.exec(line) ?? [];
    if (line.startsWith('#')) {
      const words = line.replace(/^#+\s*/, '');
      comment = isProse(words) ? (comment ?? words) : undefined;
      continue;
    }
    requireNoSlip(line, file, index + 1, parts[3]);
    if (parts.length > 0) {
      const value = (parts[3] ?? '').replace(/^"(.*)"$|^'(.*)'$/s, '$1$2');
      variables.set(parts[0] ?? parts[1] ?? parts[2] ?? '', value);
    } else if (line.trim() !== '') {
      repeatedLength += JSON.stringify([...variables]).length;
      requireRoom(repeatedLength, file, index + 1);
      jobs.push({
        line: index + 1,
        text: line,
        variables: Object.fromEntries(variables),
        comment,
        ...parseJob(line, hasUsers, `${file}, line ${index + 1}`),
      });
    }
    comment = undefined;
  }
  return jobs;
}

/** Each job gets its own copy of the variables above it, so a small crontab can make a huge sal.yaml. */
function requireRoom(length: number, file: string, line: number): void {
  if (length > limits.scheduleFileBytes) {
    const message = `${file}, line ${line}: its jobs' variables pass the ${formatBytes(limits.scheduleFileBytes)} that a sal.yaml may have.`;
    throw new SalError('too_large', message, 'Import it in parts.');
  }
}

/** False for the heading of the columns, a rule, and a job or a variable that is switched off. */
function isProse(comment: string): boolean {
  return (
    /\p{L}/u.test(comment) && !/^m\s+h\s+dom\b|^[*|.]/i.test(comment) && !job.test(comment) && !assignment.test(comment)
  );
}

function requireNoSlip(line: string, file: string, number: number, value?: string): void {
  if (line.includes('\0')) {
    throw new SalError('invalid_input', `${file} has a NUL character at line ${number}.`, 'Remove it.');
  }
  const unquoted = line.replace(/'[^']*'|"[^"]*"/g, '');
  const isCurly = value === undefined ? /(^|[\s=])[“‘„]/.test(unquoted) : smartQuote.pattern.test(value.charAt(0));
  const slip = oddSpace.pattern.test(unquoted) ? oddSpace : isCurly && smartQuote;
  if (slip) {
    throw slipError(file, number, slip);
  }
}

function parseJob(
  line: string,
  hasUsers: boolean,
  where: string,
): Pick<CronJob, 'timing' | 'user' | 'command' | 'input'> {
  const [, timing, rest = ''] = job.exec(line) ?? [];
  const [, user, whole = ''] = (hasUsers ? /^(\S+)[ \t]+(.+)$/s : /^()(.*)$/s).exec(rest) ?? [];
  const { command, input } = splitAtPercent(whole);
  if (timing === undefined || command.trim() === '') {
    const hint = `A line is NAME=VALUE, or five time fields or an @ alias, then ${hasUsers ? 'a user and ' : ''}a command.`;
    throw new SalError('invalid_input', `${where} is neither a variable nor a job.`, hint);
  }
  return { timing: timing.split(/[ \t]+/).join(' '), user: user || undefined, command, input };
}

/** The first `%` that is not escaped ends the command. The rest is its input, in which any other is a line break. */
function splitAtPercent(text: string): { command: string; input?: string } {
  const [, command = '', input] = /^((?:\\.?|[^\\%])*)(?:%(.*))?$/s.exec(text) ?? [];
  // In the input, cron lets even the second of two backslashes escape a %.
  const lines = input?.replace(/\\?%/g, (match) => (match === '%' ? '\n' : '%'));
  return { command: command.replace(/\\([%\\])/g, '$1'), input: lines ? lines.replace(/\n?$/, '\n') : undefined };
}
