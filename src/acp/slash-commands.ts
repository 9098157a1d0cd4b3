import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type * as acp from '@agentclientprotocol/sdk';
import { SalError } from '../base/errors.js';
import { formatCount, parseCount } from '../base/quantities.js';
import { typedPath } from '../base/state-paths.js';
import { isUndecided } from '../client/courier.js';
import { createSession, createTask, jobCreation } from '../client/define-job.js';
import { readPlan } from '../client/read-plan.js';
import { readSession } from '../client/session-view.js';
import type { PlanInput } from '../protocol/plan.js';
import type { Job, Task } from '../protocol/records.js';
import type { Conversation } from './conversation.js';
import { asPlainText, inboxUpdate, standingText, statusText } from './updates.js';

interface SlashCommand {
  description: string;
  hint?: string;
  run(conversation: Conversation, argument: string, signal: AbortSignal): Promise<void>;
}

const runUsage = 'Send /run PLAN, or /run -- COMMAND.';

const commands = new Map<string, SlashCommand>([
  ['status', { description: 'Show the host and this session', run: status }],
  ['run', { description: "Run this session's task, or a new one", hint: '[PLAN | -- COMMAND]', run }],
  ['inbox', { description: 'List the open inbox items of all sessions', hint: '[OFFSET]', run: inbox }],
  ['cancel', { description: "Cancel this session's run", run: cancel }],
  ['takeover', { description: 'Take this session from the client that controls it', run: takeover }],
]);

export const availableCommands: acp.AvailableCommand[] = Array.from(commands, ([name, { description, hint }]) => ({
  name,
  description,
  ...(hint && { input: { hint } }),
}));

/** Only a command does anything: free text is never taken for an instruction or a shell line. */
export async function answerPrompt(
  conversation: Conversation,
  prompt: acp.ContentBlock[],
): Promise<acp.PromptResponse> {
  const text = prompt.map((block) => (block.type === 'text' ? block.text : '')).join('');
  const [, name = '', typed = ''] = /^\/(\w+)(?:\s+(.*))?$/s.exec(text.trim()) ?? [];
  const signal = conversation.beginTurn();
  conversation.permissions.reconsider();
  try {
    const argument = typed === '' && name === 'run' ? linkedFile(prompt) : typed;
    await (commands.get(name)?.run ?? help)(conversation, argument, signal);
  } catch (caught) {
    const { message, hint, code } = SalError.from(caught);
    const undecided = isUndecided(caught) && 'What was saved in the outbox is delivered when the daemon is back.';
    const wayOut = code === 'not_controller' ? 'Send /takeover to take control.' : undecided || hint;
    await conversation.say(asPlainText([`Error: ${message}`, wayOut].filter(Boolean).join('\n')));
  }
  return { stopReason: signal.aborted ? 'cancelled' : 'end_turn' };
}

/** An editor sends a file that was mentioned, as with `@`, as a link in place of its name. */
function linkedFile(prompt: acp.ContentBlock[]): string {
  const [uri, ...more] = prompt.flatMap((block) => (block.type === 'resource_link' ? [block.uri] : []));
  if (uri !== undefined && (more.length > 0 || !uri.startsWith('file:'))) {
    throw new SalError('invalid_input', 'A run takes one plan, which is a file on this host.', runUsage);
  }
  return uri === undefined ? '' : fileURLToPath(uri);
}

function help(conversation: Conversation): Promise<void> {
  const lines = Array.from(
    commands,
    ([name, { description, hint }]) => `- \`/${name}${hint ? ` ${hint}` : ''}\`: ${description}`,
  );
  return conversation.say(`sal takes these commands:\n\n${lines.join('\n')}`);
}

async function status(conversation: Conversation): Promise<void> {
  const { host, sessionId } = conversation;
  const { daemon, attention } = await host.client.query('daemon.overview', {});
  const readiness = daemon.ready
    ? 'The host is ready.'
    : `The host is not ready:\n${asPlainText(daemon.reason ?? '')}\n`;
  const needs = attention > 0 ? ` ${formatCount(attention, 'inbox item needs', 'inbox items need')} you.` : '';
  const control = standingText[host.leases.standing(sessionId) ?? 'watching'];
  await conversation.say(`${readiness}${needs} ${control}\n${statusText(await readSession(host.client, sessionId))}`);
  await conversation.refresh();
}

async function inbox(conversation: Conversation, argument: string): Promise<void> {
  const page = await conversation.host.client.query('inbox.list', { offset: parseCount(argument || '0') });
  await conversation.send(inboxUpdate(page));
  await conversation.refresh();
}

async function run(conversation: Conversation, argument: string, signal: AbortSignal): Promise<void> {
  const { host } = conversation;
  const view = await readSession(host.client, conversation.sessionId);
  if (argument !== '') {
    if (view.occurrence?.resolved_at === null) {
      throw new SalError(
        'conflict',
        `${view.occurrence.id} is unresolved.`,
        'Send /cancel first, or open a new session.',
      );
    }
    const plan = await planFrom(argument, view.session.cwd);
    if (view.task) {
      await conversation.moveTo((await createSession(host, view.session.cwd)).id);
    }
    await trigger(conversation, await createTask(host, conversation.sessionId, plan), null);
  } else if (!view.task) {
    throw new SalError('invalid_input', 'This session has no task yet.', runUsage);
  } else if (!view.occurrence) {
    await trigger(conversation, view.task, view.job);
  } else {
    await conversation.say(`The job was triggered before, so nothing new was started.\n${statusText(view)}`);
  }
  await conversation.untilStopped(signal);
}

async function planFrom(argument: string, cwd: string): Promise<PlanInput> {
  if (/^--\s/.test(argument)) {
    return { steps: [{ key: 'run', command: argument.slice(2).trim() }] };
  }
  const file = typedPath(argument, cwd);
  if (!existsSync(file)) {
    throw new SalError('invalid_input', `Can't read the plan ${file}: there is no such file.`, runUsage);
  }
  return readPlan(file);
}

async function trigger({ host }: Conversation, task: Task, bound: Job | null): Promise<void> {
  const { id, name, revision, session_id } = bound ?? (await host.send(jobCreation(host, task))).job;
  const params = { job_id: id, revision, key: `editor:${id}` };
  await host.send({ label: `Trigger ${name}`, method: 'jobs.run', params, session_id });
}

async function cancel(conversation: Conversation, _argument: string, signal: AbortSignal): Promise<void> {
  const { host, sessionId: session_id } = conversation;
  const { task, occurrence } = await readSession(host.client, session_id);
  if (!task || occurrence?.resolved_at) {
    return conversation.say('There is nothing to cancel.');
  }
  await host.send({ label: `Cancel ${task.id}`, method: 'tasks.cancel', params: { task_id: task.id }, session_id });
  await (occurrence ? conversation.untilStopped(signal) : conversation.say('The task is cancelled.'));
}

async function takeover(conversation: Conversation): Promise<void> {
  await conversation.host.leases.hold(conversation.sessionId, true);
  await conversation.refresh();
}
