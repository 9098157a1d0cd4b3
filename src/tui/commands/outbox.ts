import { savedLines } from '../context-lines.js';
import { sources } from '../panes.js';
import { always, ask, command } from './command.js';

export const outboxCommands = [
  command({ title: 'Review unsent and rejected actions', target: always, run: (ui) => ui.show('Outbox') }),

  command({
    title: 'Send an action again, as it was saved',
    shortcut: ['r', 'retry'],
    choices: sources.Outbox,
    target: ({ saved }) => saved,
    run: (ui, saved) =>
      ask(ui, {
        title: 'Send it again, exactly as it was saved?',
        body: savedLines(saved),
        async submit() {
          await ui.host.courier.deliver(saved).finally(ui.refresh);
          ui.tell(`Delivered from the outbox: ${saved.label}.`, 'green');
        },
      }),
  }),

  command({
    title: 'Drop an action',
    shortcut: ['x', 'drop'],
    choices: sources.Outbox,
    target: ({ saved }) => saved,
    run: (ui, saved) =>
      ask(ui, {
        title: 'Drop it? If the daemon accepted it already, that stands',
        body: savedLines(saved),
        async submit() {
          ui.host.outbox.drop(saved.id);
          await ui.refresh();
        },
      }),
  }),
];
