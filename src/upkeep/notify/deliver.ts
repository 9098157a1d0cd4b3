import type { SalError } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import { printable, printableJson, printableLines } from '../../base/printable.js';
import { formatDuration } from '../../base/quantities.js';
import type { Core } from '../../core/core.js';
import { accountEnvironment, definingEnvironment } from '../../executors/environment.js';
import type { KnownProcess } from '../../executors/process-table.js';
import { argvOf, describeExit, runProcess } from '../../executors/run-process.js';
import type { InboxItem } from '../../protocol/inbox.js';
import type { NotificationOutcome } from '../../protocol/storage.js';

/** All that is there even when the ledger can't be opened. */
export type Sender = Pick<Core, 'paths' | 'clock' | 'settings' | 'pipes' | 'signals' | 'workerId'>;

/** What a desktop notification needs to find the session. */
const desktopVariables = ['DBUS_SESSION_BUS_ADDRESS', 'DISPLAY', 'WAYLAND_DISPLAY', 'XDG_RUNTIME_DIR'];
const outputKeptBytes = 1024;

/** Runs `notify.command` once. It needs no working storage. */
export async function deliver(core: Sender, item: InboxItem, signal: AbortSignal): Promise<NotificationOutcome> {
  const { notify, killGraceMs } = core.settings.current;
  if (notify.command === undefined) {
    return { delivered: false, message: 'notify.command is not set.' };
  }
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), notify.timeoutMs);
  const abort = () => timeout.abort();
  signal.addEventListener('abort', abort);
  let leader: KnownProcess | undefined;
  let output = Buffer.alloc(0);
  // The command hands these to a terminal, a mail header or a desktop, where a name must stay text.
  const shown = { ...item, title: printable(item.title), detail: printableLines(item.detail) };
  const launch = { argv: argvOf(notify.command), cwd: '/', env: environmentOf(core, shown) };
  const exit = await runProcess(launch, {
    pipes: core.pipes,
    killGraceMs,
    signal: timeout.signal,
    input: `${printableJson(shown)}\n`,
    onStart(started) {
      leader = started;
      core.signals.emit('group', started, true);
    },
    onOutput(bytes) {
      output = Buffer.concat([output, bytes]).subarray(-outputKeptBytes);
    },
  });
  clearTimeout(timer);
  signal.removeEventListener('abort', abort);
  if (leader) {
    core.signals.emit('group', leader, false);
  }
  const ending = exit.aborted ? `timed out after ${formatDuration(notify.timeoutMs)}` : describeExit(exit);
  return {
    delivered: !exit.aborted && exit.code === 0,
    message: `notify.command ${ending}. ${output}`.trim(),
  };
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

function environmentOf(core: Sender, item: InboxItem): Record<string, string> {
  const desktop = desktopVariables.filter((name) => process.env[name]).map((name) => [name, process.env[name]]);
  const asVariable = (text: string) => text.slice(0, 8192);
  return {
    ...accountEnvironment(),
    ...definingEnvironment(),
    ...Object.fromEntries(desktop),
    SAL_STATE: core.paths.state,
    SAL_WORKER_ID: core.workerId,
    SAL_ITEM_ID: item.id,
    SAL_ITEM_TITLE: asVariable(item.title),
    SAL_ITEM_DETAIL: asVariable(item.detail),
  };
}
