import { once } from 'node:events';
import { printableLines } from '../base/printable.js';
import { formatBytes } from '../base/quantities.js';
import { type LogOptions, readOccurrenceLog, waitForOccurrence } from '../client/follow.js';
import { describeOutcome } from '../display/runs.js';
import type { Attempt, RunRecords } from '../protocol/records.js';
import type { Context } from './context.js';
import { explainWait } from './explain-wait.js';

const lineFeed = 0x0a;

/** Returns a writer to standard output. A terminal gets the bytes as harmless text, and anything else as they are. */
export function outputWriter(): (bytes: Buffer) => Promise<void> {
  const { stdout } = process;
  const decoder = new TextDecoder();
  // A carriage return only redraws its own line, which is how progress bars work.
  const harmless = (text: string) => text.split('\r').map(printableLines).join('\r');
  return async (bytes) => {
    if (!stdout.write(stdout.isTTY ? harmless(decoder.decode(bytes, { stream: true })) : bytes)) {
      await once(stdout, 'drain');
    }
  };
}

/** The log goes to standard output, and all that is said about it to standard error. */
export async function showLog(cli: Context, id: string, options: LogOptions) {
  const write = outputWriter();
  let isMidLine = false;
  // On a terminal both streams share the line that the output left unfinished.
  const endLine = () => {
    if (isMidLine) {
      process.stderr.write('\n');
    }
    isMidLine = false;
  };
  for await (const item of readOccurrenceLog(cli.client, id, { ...options, onProgress: cli.showProgress })) {
    if ('bytes' in item) {
      cli.clearProgress();
      await write(item.bytes);
      isMidLine = item.bytes.at(-1) !== lineFeed;
    } else if ('attempt' in item) {
      endLine();
      cli.note(heading(item.attempt));
    } else {
      endLine();
      cli.note(`[sal] ${formatBytes(item.omitted)} of output were dropped here, to keep the log under its cap`);
    }
  }
  endLine();
}

function heading({ kind, step_key }: Attempt): string {
  return `[sal] ${kind}${step_key ? ` ${step_key}` : ''}`;
}

/** Follows a run until it stops, and exits by its outcome. With `--json`, only the final records are printed. */
export async function followRun(cli: Context, id: string, skipAttempts = 0): Promise<void> {
  const detach = () => {
    cli.note(`\nDetached: ${id} goes on.\n  sal logs ${id} -f\n  sal cancel ${id}`);
    process.exit(130);
  };
  process.once('SIGINT', detach);
  if (cli.wasInterrupted) {
    detach();
  }
  explainWait(cli, id);
  if (!cli.json) {
    await showLog(cli, id, { follow: true, skipAttempts });
  }
  const records = await waitForOccurrence(cli.client, id);
  if (cli.json) {
    cli.print(records, String);
  } else {
    cli.note(describeOutcome(records.occurrence, await commandPastLimit(cli, records)));
  }
  exitByOutcome(records);
}

/** Only the inbox item of a run that a limit has stopped names that limit, with a total that would do. */
export async function commandPastLimit(cli: Context, { occurrence }: RunRecords): Promise<string | undefined> {
  if (cli.json || !['limit', 'out_of_memory', 'out_of_disk'].includes(occurrence.reason ?? '')) {
    return undefined;
  }
  const { items } = await cli.query('inbox.list', { session_id: occurrence.session_id, all: true });
  return items.flatMap(({ commands }) => commands).find((text) => text.startsWith(`sal continue ${occurrence.id}`));
}

export function exitByOutcome({ occurrence }: RunRecords): void {
  process.exitCode = occurrence.state === 'succeeded' || occurrence.state === 'skipped' ? 0 : 1;
}
