import { parseLimits } from '../../base/quantities.js';
import { isUnderWay } from '../../client/session-view.js';
import { formatTime, stateCell } from '../../display/format.js';
import type { Occurrence } from '../../protocol/records.js';
import type { Field } from '../dialogs.js';
import type { Focus } from '../focus.js';
import { unresolvedRuns as choices } from '../panes.js';
import { labelled, linesOf } from '../text.js';
import { ask, command, confirm, recordLines } from './command.js';

/** A run that can't go on without a person. */
function stopped({ occurrence, task }: Focus) {
  return occurrence?.resolved_at === null && task && !isUnderWay({ occurrence, task }) && { occurrence, task };
}

export function runLines(occurrence: Occurrence) {
  return [
    labelled('Occurrence', `${occurrence.id} · ${stateCell(occurrence).text}`),
    ...linesOf(occurrence.message ?? ''),
  ];
}

function answer(verb: 'Approve' | 'Deny', key: string) {
  const word = verb === 'Approve' ? 'approve' : 'deny';
  return command({
    title: `${verb} what a run asks to do`,
    shortcut: [key, word],
    choices,
    target: ({ approval, occurrence }) => approval && occurrence && { approval, occurrence },
    run(ui, { approval: { id, summary, operation, expires_at }, occurrence: { name, session_id } }) {
      const action = { label: `${verb} ${summary}`, params: { approval_id: id }, session_id };
      confirm(ui, { ...action, method: `approvals.${word}` }, [
        labelled('Run', name),
        labelled('Approval', `${id} · expires ${formatTime(expires_at)}`),
        [],
        ...recordLines(operation),
      ]);
    },
  });
}

export const runCommands = [
  answer('Approve', 'y'),
  answer('Deny', 'n'),

  command({
    title: 'Continue a stopped run in its root',
    shortcut: ['c', 'continue'],
    choices,
    target: stopped,
    run: (ui, { occurrence, task: { id: task_id, revision, session_id, plan } }) =>
      ask(ui, {
        title: `Continue ${occurrence.name}`,
        body: runLines(occurrence),
        fields: {
          ...(plan.agent && { text: { label: 'Tell agent', hint: 'optional: a further instruction' } }),
          extend: { label: 'Extend', hint: 'optional: new totals, such as runtime_ms=2h max_steps=4' },
        } as Record<'text' | 'extend', Field>,
        async submit({ extend, text }) {
          const params = { task_id, revision, extend: parseLimits(extend), text: text || undefined };
          await ui.send({ label: `Continue ${occurrence.name}`, method: 'tasks.continue', params, session_id });
        },
      }),
  }),

  command({
    title: 'Finish a stopped run with an exception',
    shortcut: ['f', 'finish'],
    choices,
    target: stopped,
    run: (ui, { occurrence, task: { id: task_id, revision, session_id } }) =>
      ask(ui, {
        title: `Finish ${occurrence.name} as succeeded_with_exception`,
        body: runLines(occurrence),
        fields: { exception_reason: { label: 'Reason', hint: 'why the missing evidence is acceptable' } },
        submit: (reason) =>
          ui.send({
            label: `Finish ${occurrence.name}`,
            method: 'tasks.finish',
            params: { task_id, revision, ...reason },
            session_id,
          }),
      }),
  }),

  command({
    title: 'Retry a stopped run from its capture',
    shortcut: ['r', 'retry'],
    choices,
    target: stopped,
    run(ui, { occurrence }) {
      const { id: occurrence_id, name, session_id } = occurrence;
      const action = { label: `Retry ${name}`, params: { occurrence_id }, session_id };
      confirm(ui, { ...action, method: 'occurrences.retry' }, runLines(occurrence));
    },
  }),

  command({
    title: 'Cancel a run',
    shortcut: ['x', 'cancel'],
    choices,
    target: ({ occurrence }) => occurrence?.resolved_at === null && occurrence,
    run(ui, occurrence) {
      const { id: occurrence_id, name, session_id } = occurrence;
      const action = { label: `Cancel ${name}`, params: { occurrence_id }, session_id };
      confirm(ui, { ...action, method: 'occurrences.cancel' }, runLines(occurrence));
    },
  }),
];
