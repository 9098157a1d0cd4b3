import type * as acp from '@agentclientprotocol/sdk';
import { fenced } from '../base/fenced.js';
import { printable, printableLines } from '../base/printable.js';
import type { Standing } from '../client/leases.js';
import { isUnderWay, type SessionView } from '../client/session-view.js';
import type { Approval } from '../protocol/approvals.js';
import type { InboxItem } from '../protocol/inbox.js';
import type { Page } from '../protocol/method.js';
import type { Occurrence, Task } from '../protocol/records.js';

export const inboxKey = 'salaam.dev/inbox';

export const standingText: Record<Standing, string> = {
  controlling: 'This editor controls the session.',
  watching: 'Another client controls the session. Send /takeover to take control.',
  taken_over: 'Another client has taken over the session. Send /takeover to take it back.',
};

/** Editors render Markdown. Inside a fence that it can't close, a name or a log stays text. */
export function asPlainText(text: string): string {
  return fenced(printableLines(text), 'text');
}

export function message(text: string): acp.SessionUpdate {
  return { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: `${text}\n\n` } };
}

export function inboxUpdate(page: Page<InboxItem>): acp.SessionUpdate {
  const lines = page.items.map(
    ({ id, revision, needs_action, title }) =>
      `${needs_action ? 'needs you' : 'result   '}  ${id}, revision ${revision}: ${printable(title)}`,
  );
  const more = page.next_offset === null ? '' : `\n\nFor more, send /inbox ${page.next_offset}.`;
  const summary = lines.length === 0 ? 'Inbox: nothing is open.' : `Inbox:\n${asPlainText(lines.join('\n'))}${more}`;
  return { ...message(summary), _meta: { [inboxKey]: page } };
}

export function planUpdate({ steps }: Task): acp.SessionUpdate {
  const entries = steps.map(({ key, state }): acp.PlanEntry => {
    const status = state === 'completed' ? 'completed' : state === 'running' ? 'in_progress' : 'pending';
    const isPlain = state === 'running' || state === status;
    return { content: isPlain ? key : `${key} (${state})`, priority: 'medium', status };
  });
  return { sessionUpdate: 'plan', entries };
}

/** A run is one tool call, whose content is the end of its output. */
export function runCall(occurrence: Occurrence, task: Task | null): acp.ToolCall {
  const { id, name, state } = occurrence;
  const ending = state.startsWith('succeeded') || state === 'skipped' ? 'completed' : 'failed';
  const status = isUnderWay({ occurrence, task }) ? 'in_progress' : state === 'waiting' ? 'pending' : ending;
  return { toolCallId: id, title: printable(name), kind: 'execute', status };
}

export function outputUpdate(toolCallId: string, output: string): acp.SessionUpdate {
  const content: acp.ToolCallContent[] = [{ type: 'content', content: { type: 'text', text: asPlainText(output) } }];
  return { sessionUpdate: 'tool_call_update', toolCallId, content };
}

export function outcomeText({ id, state, reason, message }: Occurrence): string {
  return `${id} ${state}${reason ? ` (${reason})` : ''}${message ? `: ${message}` : ''}`;
}

export function statusText({ session, task, job, occurrence }: SessionView): string {
  const lines = [
    `Session     ${session.id} on ${session.cwd}`,
    `Task        ${task ? `${task.id}, revision ${task.revision}` : 'none yet'}`,
    job && `Job         ${job.id}, revision ${job.revision}, ${job.state}`,
    occurrence && `Occurrence  ${outcomeText(occurrence)}`,
    occurrence?.definition_id && `Definition  ${occurrence.definition_id}`,
    ...(task?.steps ?? []).map(({ key, state }) => `Step        ${key}: ${state}`),
    ...(task?.receipts ?? [])
      .filter(({ voided_at }) => voided_at === null)
      .map(({ check_key, passed }) => `Check       ${check_key}: ${passed ? 'passed' : 'failed'}`),
  ];
  return asPlainText(
    lines
      .filter((line) => typeof line === 'string')
      .map(printable)
      .join('\n'),
  );
}

const toolKinds: acp.ToolKind[] = ['read', 'edit', 'delete', 'move', 'search', 'execute', 'think', 'fetch'];

/** There is no "always": an answer holds for this one approval, and so for its one operation. */
export function permissionRequest(sessionId: string, approval: Approval): acp.RequestPermissionRequest {
  const { id, summary, operation } = approval;
  return {
    sessionId,
    toolCall: {
      toolCallId: id,
      title: printable(summary),
      kind: toolKinds.find((kind) => kind === operation.kind) ?? 'other',
      status: 'pending',
      rawInput: operation,
      content: [{ type: 'content', content: { type: 'text', text: asPlainText(JSON.stringify(operation, null, 2)) } }],
    },
    options: [
      { optionId: 'approve', name: 'Approve', kind: 'allow_once' },
      { optionId: 'deny', name: 'Deny', kind: 'reject_once' },
    ],
    _meta: { 'salaam.dev/approval': approval },
  };
}
