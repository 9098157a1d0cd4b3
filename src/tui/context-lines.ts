import { formatDuration, formatTimeLimit } from '../base/quantities.js';
import { sentences } from '../base/sentences.js';
import type { OutboxEntry } from '../client/outbox.js';
import { formatTime, stateCell } from '../display/format.js';
import type { InboxItem } from '../protocol/inbox.js';
import type { Entry } from '../protocol/queue.js';
import type { Task } from '../protocol/records.js';
import type { Definition } from '../protocol/schedules.js';
import type { Focus } from './focus.js';
import { dim, glyph, type Line, labelled, linesOf, plain, relativeTime } from './text.js';
import { timingText } from './timing.js';

const idColumns = 18;

/** The Context panel. What matters most comes first, because a small terminal shows only the first few lines. */
export function contextLines(focus: Focus): Line[] {
  const { entry, saved, session, definition, occurrence, task, job, approval, item } = focus;
  if (entry || saved) {
    return [...(entry ? entryLines(entry) : []), ...(saved ? savedLines(saved) : [])];
  }
  const outcome = occurrence ?? job ?? (definition ? null : task);
  const why = occurrence?.message?.split('\n')[0];
  return [
    ...(approval ? [labelled('Asks', approval.summary, 'yellow')] : []),
    ...(outcome && !approval
      ? [labelled('State', `${stateCell(outcome).text}${why ? `: ${why}` : ''}`, stateCell(outcome).colour)]
      : []),
    ...(item && !occurrence ? linesOf(item.detail) : []),
    ...(definition && !occurrence ? definitionLines(definition) : []),
    ...(session ? idLines(focus) : []),
    ...(task ? taskLines(task) : []),
    ...(session ? [attentionLine(focus), labelled('Directory', session.cwd)] : []),
  ];
}

function idLines({ definition, occurrence, job, task, session }: Focus): Line[] {
  const attempt = task?.attempts.at(-1);
  const id = (label: string, value?: string | null) => [
    dim(label),
    (value ? plain : dim)((value ?? '-').padEnd(idColumns)),
  ];
  const control = session?.controlled ? 'controlled by a client' : '';
  return [
    [...id('Definition ', definition?.id), ...id('Job  ', job?.id), dim('Attempt '), plain(attempt?.id ?? '-')],
    [...id('Occurrence ', occurrence?.id), ...id('Task ', task?.id), dim('Worker  '), plain(attempt?.worker_id ?? '-')],
    [...id('Session    ', session?.id), dim(control)],
  ];
}

function taskLines({ steps, plan, receipts, charges, limits, usage }: Task): Line[] {
  const checks = plan.acceptance.map(({ key }) => {
    const receipt = receipts.findLast(({ check_key, voided_at }) => check_key === key && voided_at === null);
    return `${glyph(receipt ? (receipt.passed ? 'succeeded' : 'failed') : 'pending').text} ${key}`;
  });
  const spent = charges.runtime_ms ? formatDuration(charges.runtime_ms) : '0s';
  const budgets = [
    `${spent} of ${formatTimeLimit(limits.runtime_ms)}`,
    `${charges.verification_runs ?? 0}/${limits.verification_runs} verifications`,
    ...(usage
      ? [`${charges.requests ?? 0}/${limits.requests} turns`, `${charges.tokens ?? 0}/${limits.tokens} tokens`]
      : []),
    ...(usage ? [`$${(charges.cost_usd ?? 0).toFixed(2)}${limits.cost_usd ? `/$${limits.cost_usd}` : ''}`] : []),
    ...(usage?.tokens.unknown || usage?.cost_usd.unknown ? ['partly unreported'] : []),
  ];
  return [
    labelled('Steps', steps.map(({ key, state }) => `${glyph(state).text} ${key}`).join('  ')),
    labelled('Checks', checks.join('  ') || 'none'),
    labelled('Budgets', budgets.join(' · ')),
  ];
}

function attentionLine({ inbox }: Focus): Line {
  const pressing = inbox?.items.filter((item) => item.needs_action) ?? [];
  const titles = pressing.map(({ title }) => title).join('; ');
  return labelled('Attention', titles || 'none', titles ? 'yellow' : undefined);
}

export function definitionLines({
  status,
  revision,
  schedule,
  next_slot,
  held_by,
  recent: [latest],
  source,
  on_failure,
}: Definition): Line[] {
  const zone = schedule && 'gap' in schedule ? ` ${schedule.timezone}` : '';
  return [
    labelled('Schedule', `${timingText(schedule)}${zone} · ${status} · revision ${revision}`),
    labelled('Next slot', next_slot === null ? 'none' : formatTime(next_slot)),
    ...(held_by ? [labelled('Held by', `${held_by.id} ${stateCell(held_by).text}`, stateCell(held_by).colour)] : []),
    ...(latest && !held_by
      ? [labelled('Last run', `${stateCell(latest).text}, ${formatTime(latest.created_at)}`)]
      : []),
    labelled('Source', `${source} · on failure, ${on_failure}`),
  ];
}

export function itemLines({ id, revision, state, title, detail, raised_at, session_id, commands }: InboxItem): Line[] {
  return [
    labelled('What', title),
    labelled('Item', `${id} · ${state} · revision ${revision}`),
    labelled('Raised', `${formatTime(raised_at)}, ${relativeTime(raised_at)}`),
    labelled('Session', session_id ?? '-'),
    [],
    ...linesOf(detail),
    [],
    ...commands.map((command, index) => labelled(index === 0 ? 'Commands' : '', command)),
  ];
}

function entryLines(entry: Entry): Line[] {
  const { id, action, action_version, node, project, priority, ttl_seconds, expires_at, error } = entry;
  return [
    labelled('State', `${stateCell(entry).text}${error ? `: ${error}` : ''}`, stateCell(entry).colour),
    labelled('Entry', id),
    labelled('Action', `${action} ${action_version}`),
    labelled('Node', node ?? 'a batch'),
    labelled('Priority', String(priority)),
    labelled(
      'TTL',
      `${formatDuration(ttl_seconds * 1000)}${entry.state === 'running' && expires_at ? `, until ${formatTime(expires_at)}` : ''}`,
    ),
    labelled('Project', project),
  ];
}

export function savedLines({ id, label, method, params, error, created_at }: OutboxEntry): Line[] {
  return [
    labelled('Action', label),
    error
      ? labelled('Rejected', sentences(error.message, error.hint), 'red')
      : labelled('Unsent', 'No reply has come yet. It is sent again when the daemon is back.', 'yellow'),
    labelled('Entry', `${id}, saved ${formatTime(created_at)}`),
    labelled('Request', `${method} ${JSON.stringify(params)}`),
  ];
}
