import type { Dashboard } from '../dashboard.js';
import { type Choice, Menu, Sheet } from '../dialogs.js';
import { type Focus, readFocus } from '../focus.js';
import type { Source } from '../panes.js';
import { dim, labelled, plain } from '../text.js';
import type { Command } from './command.js';
import { inboxCommands } from './inbox.js';
import { jobCommands } from './jobs.js';
import { outboxCommands } from './outbox.js';
import { queueCommands } from './queue.js';
import { resultCommands } from './results.js';
import { runCommands } from './runs.js';
import { scheduleCommands } from './schedules.js';
import { sessionCommands } from './sessions.js';

const groups: Record<string, Command[]> = {
  'Job actions': jobCommands,
  'Recurring jobs and schedules': scheduleCommands,
  'Operator inbox': inboxCommands,
  Runs: runCommands,
  Results: resultCommands,
  Queue: queueCommands,
  Outbox: outboxCommands,
  Sessions: sessionCommands,
};

/** Where two share a key, the first that applies has it. */
const byPrecedence = [
  resultCommands,
  runCommands,
  inboxCommands,
  scheduleCommands,
  jobCommands,
  queueCommands,
  outboxCommands,
  sessionCommands,
].flat();

const navigation = {
  'Ctrl+K, :': 'Search all commands',
  'Tab, 1-7': 'Change pane',
  '↑ ↓, k j': 'Select',
  '[ ]': 'Previous and next page',
  '← →': 'Context, log or diff',
  'PgUp PgDn': 'Scroll the context, log or diff',
  Enter: 'Give that panel the whole screen',
  Esc: 'Go back',
  'q, Ctrl+C': 'Quit. Runs go on',
};

export function commandForKey(ui: Dashboard, key: string): Command | undefined {
  return byPrecedence.find((command) => command.shortcut?.[0] === key && command.on(ui.focus, ui));
}

/** The keys that would act on the selection now. */
export function liveShortcuts(ui: Dashboard): [key: string, word: string][] {
  const keys = new Set(byPrecedence.map(({ shortcut }) => shortcut?.[0] ?? ''));
  const live = Array.from(keys, (key) => commandForKey(ui, key)).filter((command) => command?.choices);
  const shortcuts = live.flatMap((command) => (command?.shortcut ? [command.shortcut] : []));
  return shortcuts.filter(([key]) => key !== 'T' || ui.focus.session?.controlled || ui.lostSessionId);
}

/** Runs a command on the selection or, if it doesn't apply to that, asks what to run it on. */
export async function start(ui: Dashboard, command: Command): Promise<void> {
  if (command.choices && !command.on(ui.focus, ui)) {
    await offerChoices(ui, command, command.choices, 0);
  } else {
    await runOn(ui, command, ui.focus);
  }
}

async function runOn(ui: Dashboard, command: Command, focus: Focus): Promise<void> {
  ui.epoch = ui.host.hello?.epoch;
  await (command.on(focus, ui) ?? (() => ui.tell(`"${command.title}" doesn't apply now.`, 'yellow')))();
}

async function offerChoices(ui: Dashboard, command: Command, source: Source, offset: number): Promise<void> {
  const { items, next_offset } = await source.read(ui.host, offset);
  const focuses = await Promise.all(items.map(({ subject }) => readFocus(ui.host.client, subject ?? {})));
  const choices = items.flatMap(({ mark, name, key }, index): Choice[] => {
    const focus = focuses[index] ?? {};
    return command.on(focus, ui)
      ? [{ line: [mark, plain(` ${name}`)], note: key, choose: () => runOn(ui, command, focus) }]
      : [];
  });
  if (next_offset !== null) {
    choices.push({
      line: [dim('Look among older ones…')],
      choose: () => offerChoices(ui, command, source, next_offset),
    });
  }
  if (choices.length === 0) {
    ui.tell(`There is nothing that "${command.title}" applies to.`, 'yellow');
  } else {
    ui.dialog = new Menu(command.title, choices);
  }
}

export function openPalette(ui: Dashboard): void {
  const choices = Object.entries(groups).flatMap(([group, commands]) =>
    commands.map((command) => ({
      line: [plain(command.title)],
      group,
      note: command.shortcut?.[0],
      choose: () => start(ui, command),
    })),
  );
  ui.dialog = new Menu('Commands', choices);
}

export function openHelp(ui: Dashboard): void {
  const sections = Object.entries(groups).flatMap(([group, commands]) => [
    [],
    [{ text: group, colour: 'bold' as const }],
    ...commands.flatMap(({ shortcut, title }) => (shortcut ? [labelled(shortcut[0], title)] : [])),
  ]);
  ui.dialog = new Sheet('Keys', [
    ...Object.entries(navigation).map(([keys, what]) => labelled(keys, what)),
    ...sections,
  ]);
}
