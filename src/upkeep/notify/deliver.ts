import { hostname } from 'node:os';
import type { SalError } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import { printable, printableJson, printableLines } from '../../base/printable.js';
import type { InboxItem } from '../../protocol/inbox.js';
import type { NotificationOutcome } from '../../protocol/storage.js';
import { runHook, type Sender } from './hook.js';

/** What a desktop notification needs to find the session. */
const desktopVariables = ['DBUS_SESSION_BUS_ADDRESS', 'DISPLAY', 'WAYLAND_DISPLAY', 'XDG_RUNTIME_DIR'];

/** Runs `notify.command` once. It needs no working storage. */
export async function deliver(core: Sender, item: InboxItem, signal: AbortSignal): Promise<NotificationOutcome> {
  const { command, timeoutMs } = core.settings.current.notify;
  if (command === undefined) {
    return { delivered: false, message: 'notify.command is not set.' };
  }
  // The command hands these to a terminal, a mail header or a desktop, where a name must stay text.
  const words = {
    title: printable(item.title),
    detail: printableLines(item.detail),
    output: item.output && printableLines(item.output),
    answer: item.answer && printableLines(item.answer),
  };
  const shown = { ...item, host: hostname(), ...words };
  const hook = { command, timeoutMs, env: environmentOf(shown), input: `${printableJson(shown)}\n` };
  const { succeeded, message } = await runHook(core, hook, signal);
  return { delivered: succeeded, message: `notify.command ${message}` };
}

/** An item that is in no inbox, for what the ledger can't or needn't record. */
export function unrecordedItem(
  core: Sender,
  words: Pick<InboxItem, 'kind' | 'title' | 'detail' | 'commands' | 'needs_action'>,
): InboxItem {
  return {
    id: newId('inb'),
    source_key: `daemon:${words.kind}`,
    session_id: null,
    occurrence_id: null,
    definition_id: null,
    host: hostname(),
    state: 'open',
    revision: 1,
    ...words,
    created_at: core.clock.now(),
    raised_at: core.clock.now(),
    acknowledged_revision: null,
    acknowledged_at: null,
    resolved_at: null,
  };
}

export function notReadyItem(core: Sender, { message, hint }: SalError): InboxItem {
  return unrecordedItem(core, {
    kind: 'not_ready',
    needs_action: true,
    title: 'sal is not ready: its storage has failed',
    detail: `${message} ${hint}`,
    commands: ['sal doctor', 'sal du'],
  });
}

function environmentOf(item: InboxItem): Record<string, string> {
  const desktop = desktopVariables.filter((name) => process.env[name]).map((name) => [name, process.env[name]]);
  const asVariable = (text: string) => text.slice(0, 8192);
  return {
    ...Object.fromEntries(desktop),
    SAL_ITEM_ID: item.id,
    SAL_ITEM_TITLE: asVariable(item.title),
    SAL_ITEM_DETAIL: asVariable(item.detail),
    SAL_ITEM_HOST: item.host,
    SAL_ITEM_OUTPUT: asVariable(item.output ?? ''),
    SAL_ITEM_ANSWER: asVariable(item.answer ?? ''),
  };
}
