import { readText } from '../../base/documents.js';
import { SalError } from '../../base/errors.js';
import { printable } from '../../base/printable.js';
import { fence, findSlip } from '../../base/typing-slips.js';
import { stringify } from '../../base/yaml.js';
import { accountEnvironment } from '../../executors/environment.js';
import type { Context } from '../context.js';
import { yamlStyle } from '../schedule-file/export.js';
import { hostZone } from '../timing-input.js';
import { namesOf } from './names.js';
import { type CronJob, parseCrontab } from './parse.js';
import { type Account, translate } from './translate.js';

const preface = [
  'Imported from a crontab, which was not changed. Take its lines out once this is synced, or they run twice.',
  'Where sal differs from cron:',
  '- Runs of one schedule never overlap: a slot that comes during a run is skipped, with a receipt.',
  '- At most four runs go at once. For more: sal config set concurrency N',
  '- Output is kept for `sal logs`, and failures go to `sal inbox` and `notify.command`. No mail is sent.',
  '- Commands also get USER, TMPDIR, SAL_* and the locale of whoever syncs, and nothing from PAM or /etc/environment.',
  '- `missed: skip` drops the slots of a downtime, as cron does. Remove it to catch up on one, as anacron does.',
];

export function importCrontab(cli: Context, file: string, { system = false }: { system?: boolean }): void {
  const text = readText(file);
  const fenced = findSlip(file, text, [fence]);
  if (fenced) {
    throw fenced;
  }
  const account = { user: accountEnvironment().USER ?? '', timezone: hostZone() };
  const jobs = parseCrontab(text, file, system);
  const names = namesOf(jobs);
  const entries = jobs.map((job, index) => ({ job, name: names[index] as string, ...translateAt(file, job, account) }));
  const isOwn = ({ job }: { job: CronJob }) => (job.user ?? account.user) === account.user;
  const blocks = entries.map(({ job, name, entry, notes }) =>
    isOwn({ job })
      ? `${commentOf([`Line ${job.line}: ${job.text}`, ...notes])}\n${stringify({ [name]: entry }, yamlStyle)}`
      : `${commentOf([`Line ${job.line}: ${job.text}`, foreignNote(job)])}\n`,
  );
  const warnings = [
    ...(jobs.length === 0 ? [`${file} has no jobs.`] : []),
    ...entries.filter((entry) => !isOwn(entry)).map(({ job }) => `Line ${job.line}: ${foreignNote(job)}`),
    ...jobs
      .filter(({ command }) => !system && /^root\s/.test(command))
      .map(({ line }) => `Line ${line} seems to name a user. If so, add --system.`),
  ];
  cli.warn(warnings);
  const own = entries.filter(isOwn);
  const schedules = Object.fromEntries(own.map(({ name, entry }) => [name, entry]));
  const notes = own.flatMap(({ name, job, notes }) => notes.map((note) => ({ name, line: job.line, note })));
  // With the `m` flag, a U+2028 in a command would begin a line too.
  const body = blocks.join('\n').replace(/(?<=^|\n)(?=[^\n])/g, '  ');
  cli.print({ schedules, notes, warnings }, () =>
    `${commentOf(preface)}\nschedules:${own.length > 0 ? '' : ' {}'}\n${body}`.trimEnd(),
  );
}

function translateAt(file: string, job: CronJob, account: Account) {
  try {
    return translate(job, account);
  } catch (error) {
    const { code, message, hint } = SalError.from(error);
    throw new SalError(code, `${file}, line ${job.line}: ${message}`, hint ?? undefined);
  }
}

function foreignNote({ user }: CronJob): string {
  return `This is left out, because it runs as ${user}, and a host has one user. Import and sync the same file as ${user}.`;
}

function commentOf(lines: string[]): string {
  return lines.map((line) => `# ${printable(line.replaceAll('\t', ' '))}`).join('\n');
}
