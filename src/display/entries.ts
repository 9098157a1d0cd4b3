import { printable, printableLines } from '../base/printable.js';
import { commandText } from '../base/shell-words.js';
import type { Drain, Entry, EntryDetail, FanOut, NodeReport } from '../protocol/queue.js';
import { type Cell, fields, formatTime, nextCommands, paint, sections, stateCell, suggested } from './format.js';

export const entryHeadings = ['ENTRY', 'STATE', 'ACTION', 'PRIORITY', 'SUBMITTED', 'NODE'];

export function entryRow(entry: Entry): Cell[] {
  return [
    entry.id,
    stateCell(entry),
    entry.action,
    entry.priority,
    formatTime(entry.created_at),
    entry.node ?? '(batch)',
  ];
}

export function entryLine(entry: Entry): string {
  const { text, colour } = stateCell(entry);
  const what = `${entry.action} ${entry.node ?? '(batch)'}${entry.error ? `: ${entry.error}` : ''}`;
  return `${entry.id}  ${paint(text, colour)}  ${printable(what)}`;
}

export function entryFields(entry: Entry & Partial<EntryDetail>): Record<string, Cell> {
  const time = (at: number | null) => at && formatTime(at);
  return {
    Entry: entry.id,
    State: stateCell(entry),
    Error: entry.error,
    Action: `${entry.action} ${entry.action_version}`,
    Node: entry.node ?? entry.nodes?.join(', '),
    Project: entry.project,
    Priority: entry.priority,
    TTL: `${entry.ttl_seconds}s`,
    Charged: entry.usage && `tokens=${entry.usage.tokens} cost_usd=${entry.usage.cost_usd}`,
    'Job file': entry.file,
    Submitted: time(entry.created_at),
    Claimed: time(entry.claimed_at),
    Expires: entry.state === 'running' ? time(entry.expires_at) : null,
    Finished: time(entry.finished_at),
  };
}

export function describeEntry({ entry }: { entry: Entry & Partial<EntryDetail> }): string {
  return sections(
    fields(entryFields(entry)),
    entry.report !== undefined && entry.report !== null && printableLines(JSON.stringify(entry.report, null, 2)),
    entry.state === 'queued' && nextCommands([runCommandFor(entry)]),
  );
}

export const whyLeft = 'A prompt action needs --agent NAME, and any action needs its plugin to be enabled.';

export function describeDrain({ completed, failed, queued, reason, message, charges }: Drain, agent = ''): string {
  const test = commandText(['sal', 'agents', 'test', agent]);
  return [
    `${completed} completed, ${failed} failed, ${queued} still queued.${reason === 'empty' && queued > 0 ? ` ${whyLeft}` : ''}`,
    charges.requests > 0 &&
      `Charged: requests=${charges.requests} tokens=${charges.tokens} cost_usd=${charges.cost_usd}.`,
    reason === 'agent' && `The agent can't be used, so no more were started. Try \`${test}\`.`,
    (reason === 'error' || (reason === 'limit' && queued > 0)) && `No more were started. ${message}`,
    reason === 'interrupted' && 'No more were started, because the connection to the daemon was lost.',
  ]
    .filter(Boolean)
    .join('\n');
}

export function describeReport({ action, entry_id, finished_at, stale, report }: NodeReport): string {
  const standing = stale ? paint('stale: the node or the action has changed since', 'yellow') : 'current';
  const heading = `Report of ${printable(action)}, ${formatTime(finished_at)}, ${entry_id} (${standing})`;
  return `${heading}\n${printableLines(JSON.stringify(report, null, 2))}`;
}

export function describeFanOut({ submitted, refused, unchanged, cancelled, entries: [first] }: FanOut): string {
  const skipped = unchanged > 0 ? `; skipped ${unchanged} unchanged` : '';
  const dropped = cancelled > 0 ? `; cancelled ${cancelled} obsolete` : '';
  const summary = `Queued ${submitted}; refused ${refused} already queued or running${skipped}${dropped}.`;
  return submitted + refused === 0 && !skipped && !dropped
    ? 'No node meets the preconditions of this action, and the filter if there is one.'
    : sections(summary, first && nextCommands([runCommandFor(first)]));
}

function runCommandFor({ mode, project }: Entry): string {
  return suggested(`queue run --all${mode === 'local' ? '' : ' --agent NAME'}`, project);
}
