import { localTime } from '../base/local-time.js';
import { printable } from '../base/printable.js';
import { shellQuote } from '../base/shell-words.js';
import type { DaemonStatus, Occurrence, Wait } from '../protocol/records.js';

const colours = { red: 31, green: 32, yellow: 33, cyan: 36, dim: 2, bold: 1 };

export type Colour = keyof typeof colours;

/** A table's cell. Its text is always escaped. */
export type Cell = string | number | null | undefined | { text: string; colour?: Colour };

const stateColours: Record<string, Colour> = {
  succeeded: 'green',
  completed: 'green',
  active: 'green',
  running: 'cyan',
  succeeded_with_exception: 'yellow',
  waiting: 'yellow',
  blocked: 'yellow',
  interrupted: 'yellow',
  paused: 'yellow',
  failed: 'red',
  skipped: 'dim',
  cancelled: 'dim',
};

/** Of the graph's issues. */
export const severityColours = { error: 'red', warn: 'yellow', info: 'dim' } as const;

export function paint(text: string, colour?: Colour, stream: NodeJS.WriteStream = process.stdout): string {
  const isWanted = colour && stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return isWanted ? `\x1b[${colours[colour]}m${text}\x1b[0m` : text;
}

export function stateCell(run: { state: string } & Partial<Pick<Occurrence, 'reason' | 'failure' | 'waits_for'>>) {
  const { state, reason, failure, waits_for } = run;
  const notes = [
    reason,
    failure && `had failed: ${failure.reason}`,
    waits_for && `waits for ${describeWait(waits_for)}`,
  ];
  const why = notes.filter(Boolean).join('; ');
  return { text: why ? `${state} (${why})` : state, colour: stateColours[failure ? 'failed' : state] };
}

export function describeWait({ cause, lock, held_by, behind, until }: Wait): string {
  if (until !== undefined) {
    return formatTime(until);
  }
  if (cause === 'lock') {
    return `the lock ${lock}, ${held_by ? `held by ${held_by}` : `after ${behind}`}`;
  }
  return cause === 'predecessor' ? `${behind} to end` : 'a slot';
}

export function formatTime(milliseconds: number | null): string {
  return milliseconds === null ? '-' : localTime(milliseconds);
}

export function table(headings: string[], rows: Cell[][]): string {
  return columns([headings.map((text) => ({ text, colour: 'dim' as const })), ...rows]);
}

/** Names and values, one pair a line. A pair with no value is left out. */
export function fields(pairs: Record<string, Cell>): string {
  const present = Object.entries(pairs).filter(([, value]) => value !== null && value !== undefined && value !== '');
  return columns(present.map(([name, value]) => [{ text: name, colour: 'dim' }, value]));
}

/** Joins the parts that have anything in them, with a blank line between. */
export function sections(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

export function nextCommands(commands: string[]): string {
  return commands.length > 0 ? `Next:\n${commands.map((command) => `  ${printable(command)}`).join('\n')}` : '';
}

function columns(rows: Cell[][]): string {
  const cells = rows.map((row) =>
    row.map((cell) => {
      const { text, colour } =
        typeof cell === 'object' && cell ? cell : { text: String(cell ?? '-'), colour: undefined };
      return { text: printable(text), colour };
    }),
  );
  const widths = cells[0]?.map((_, column) =>
    cells.reduce((most, row) => Math.max(most, row[column]?.text.length ?? 0), 0),
  );
  const line = (row: (typeof cells)[number]) =>
    row.map(({ text, colour }, column) =>
      paint(column < row.length - 1 ? text.padEnd(widths?.[column] ?? 0) : text, colour),
    );
  return cells.map((row) => line(row).join('  ')).join('\n');
}

/** A command to type next, which names the project unless that is the present directory. */
export function suggested(command: string, project: string): string {
  return `sal ${command}${project === process.cwd() ? '' : ` --cwd ${shellQuote(project)}`}`;
}

/** A daemon that has told its schema has answered, and its reason is only the cause. */
export function readinessCell({ ready, reason, schema }: DaemonStatus): { text: string; colour: Colour } {
  if (ready) {
    return { text: 'ready', colour: 'green' };
  }
  return { text: schema === null ? (reason ?? 'not running') : `not ready: ${reason}`, colour: 'red' };
}
