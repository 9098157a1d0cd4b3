import { sha256 } from '../../base/digest.js';
import { SalError } from '../../base/errors.js';
import { shellQuote } from '../../base/shell-words.js';
import { variableName } from '../../protocol/plan.js';
import { longestCronExpression } from '../../protocol/schedules.js';
import { shortestGapMs, slotsOf } from '../../triggers/schedules/slots.js';
import type { CronJob } from './parse.js';

export interface Account {
  user: string;
  /** Of the host. */
  timezone: string;
}

/** An entry of sal.yaml that behaves as a job does under cron, and notes on where it can't. */
export function translate(job: CronJob, account: Account): { entry: object; notes: string[] } {
  const notes: string[] = [];
  const { HOME, SHELL = '/bin/sh' } = job.variables;
  const entry = {
    ...timingOf(job, account, notes),
    command: commandOf(job, SHELL, notes),
    cwd: HOME || '~',
    source: 'in-place',
    env: environmentOf(job, account, notes),
    timeout: 'none',
    on_failure: 'close',
    on_interrupt: 'close',
  };
  return { entry, notes };
}

function timingOf(job: CronJob, { timezone }: Account, notes: string[]): object {
  const { CRON_TZ, RANDOM_DELAY } = job.variables;
  if (job.timing.toLowerCase() === '@reboot') {
    return { cron: '@reboot' };
  }
  const expression = job.timing
    .split(' ')
    .map((field, position) => withoutChance(field, position, job.text))
    .join(' ');
  if (expression.length > longestCronExpression) {
    throw new SalError('invalid_input', `Its time fields are longer than ${longestCronExpression} characters.`);
  }
  if (expression !== job.timing) {
    notes.push(
      `cronie picks the times in "${job.timing}" anew at each start. These were picked once; \`jitter\` varies each run.`,
    );
  }
  if (job.variables.TZ && !CRON_TZ) {
    notes.push("As under cron, TZ is the command's alone. To move the slots too, add `tz`.");
  }
  if (CRON_TZ) {
    notes.push(
      "CRON_TZ sets the zone, as it does for cronie. Debian's cron ignores it: remove `tz` if that is what you had.",
    );
  }
  const policy = { gap: 'next', fold: 'first', missed: 'skip', max_catch_up: 1 } as const;
  const timing = { kind: 'cron', expression, timezone: CRON_TZ || timezone, ...policy } as const;
  if (slotsOf(timing).after(Date.now()) === undefined) {
    notes.push(`"${expression}" never comes, so this runs only on \`sal schedules run\`.`);
    return { manual: true };
  }
  // Cron makes up for a fixed time that the clocks jump over, and not for a wildcard.
  const isFixed = !/^(\*|\S+ \*|@hourly)/.test(expression);
  const minutes =
    Number(RANDOM_DELAY) > 0 && Math.min(Number(RANDOM_DELAY), shortestGapMs(timing, Date.now()) / 60_000, 1440);
  const jitter = minutes ? `${minutes}m` : undefined;
  return { cron: expression, tz: CRON_TZ || undefined, gap: isFixed ? 'next' : undefined, missed: 'skip', jitter };
}

/** Each field's least value, the greatest that an open range picks, and the greatest that may be written. */
const bounds = [
  [0, 59, 59],
  [0, 23, 23],
  [1, 28, 31],
  [1, 12, 12],
  [0, 6, 7],
] as const;

/** cronie's `~` is a random value in a range. The same line always gets the same one. A bad range is left, to be refused. */
function withoutChance(field: string, position: number, seed: string): string {
  const [least, usual, greatest] = bounds[position] ?? bounds[0];
  const draw = Number.parseInt(sha256(`${position} ${seed}`).slice(0, 8), 16);
  return field.replace(/(?<=^|,)(\d*)~(\d*)(?=$|[,/])/g, (range, from: string, to: string) => {
    const first = Number(from || least);
    const last = Number(to || Math.max(first, usual));
    return least <= first && first <= last && last <= greatest ? String(first + (draw % (last - first + 1))) : range;
  });
}

function commandOf({ command: written, input }: CronJob, shell: string, notes: string[]): string | string[] {
  const command = written.replace(/^-n[ \t]+/, '');
  if (command !== written) {
    notes.push(
      "cronie's -n, which mails only failures, is left out. `sal config set notify.results false` does the same.",
    );
  }
  if (/(^|[^&>|<])&\s*($|[^&>\s])|\b(nohup|setsid|screen -d|tmux new)/.test(command.replace(/'[^']*'|"[^"]*"/g, ''))) {
    notes.push(
      'What a command leaves in the background is ended with it. Keep it in the foreground, or make it a service.',
    );
  }
  if (input !== undefined) {
    notes.push('As under cron, the first % ends the command, and the rest is its input. A % of the command is \\%.');
    return `printf %s ${shellQuote(input)} | ${shellQuote(shell)} -c ${shellQuote(command)}`;
  }
  return shell === '/bin/sh' ? command : [shell, '-c', command];
}

function environmentOf({ variables }: CronJob, { user }: Account, notes: string[]): Record<string, string> {
  const { MAILTO } = variables;
  if (MAILTO) {
    const command = `mail -s "sal: $SAL_ITEM_TITLE" ${shellQuote(MAILTO)}`;
    notes.push(
      `MAILTO: sal sends no mail, and keeps output for \`sal logs\`. The nearest: sal config set notify.command ${shellQuote(command)}`,
    );
  }
  const isPassable = ([name]: [string, string]) => variableName.safeParse(name).success;
  for (const [name] of Object.entries(variables).filter((variable) => !isPassable(variable))) {
    notes.push(`The variable ${JSON.stringify(name)} is left out, because sal can't give a step one of that name.`);
  }
  for (const [name] of Object.entries(variables).filter(([, value]) => value !== value.trimEnd())) {
    notes.push(`The blanks at the end of ${JSON.stringify(name)} are dropped, as by Debian's cron. cronie keeps them.`);
  }
  for (const [name] of Object.entries(variables).filter(([, value]) => /\$[\w{]|^~/.test(value))) {
    notes.push(`As under cron, nothing in the value of ${JSON.stringify(name)} is expanded.`);
  }
  const passable = Object.entries(variables).filter(isPassable);
  const given = Object.fromEntries(passable.map(([name, value]) => [name, value.trimEnd()]));
  return { PATH: '/usr/bin:/bin', SHELL: '/bin/sh', ...given, LOGNAME: user };
}
