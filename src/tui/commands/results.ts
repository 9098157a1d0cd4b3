import { formatCount } from '../../base/quantities.js';
import { isUnderWay } from '../../client/session-view.js';
import { cautionsOf, summarizeApplied } from '../../display/applied.js';
import type { RunResult } from '../../protocol/records.js';
import type { Focus } from '../focus.js';
import { sources, unresolvedRuns } from '../panes.js';
import { type Line, labelled } from '../text.js';
import { ask, command, confirm } from './command.js';
import { runLines } from './runs.js';

/** What an apply does where the source has moved on, by the word that the form shows. */
const ways = { refuse: {}, merge: { merge: true }, 'merge with markers': { markers: true } };

/** A run that has stopped or ended, and left a result. */
function withResult({ occurrence, task, session }: Focus) {
  const result = occurrence?.result;
  return result && task && session && !isUnderWay({ occurrence, task }) && { occurrence, task, session, result };
}

function changeLines({ changes, changed }: RunResult): Line[] {
  const more = changed > changes.length ? [labelled('', `and ${changed - changes.length} more`)] : [];
  return [...changes.map(({ change, path }) => labelled(change, path)), ...more];
}

export const resultCommands = [
  command({
    title: "Apply a run's changes to its source",
    shortcut: ['A', 'apply'],
    choices: sources.Runs,
    target: (focus) => Boolean(focus.occurrence?.result?.artifact) && withResult(focus),
    run: (ui, { occurrence, task, session, result }) =>
      ask(ui, {
        title: `Apply ${formatCount(result.changed, 'change')} of ${occurrence.name}`,
        body: [...runLines(occurrence), labelled('Writes to', session.cwd), [], ...changeLines(result)],
        fields: { way: { label: 'If changed', hint: 'where you changed a file too', options: Object.keys(ways) } },
        async submit({ way }) {
          const params = { occurrence_id: occurrence.id, revision: task.revision, ...ways[way as keyof typeof ways] };
          const action = { label: `Apply ${occurrence.name}`, params, session_id: session.id };
          const reply = await ui.send({ ...action, method: 'occurrences.apply' });
          const cautions = cautionsOf(reply);
          ui.tell([summarizeApplied(reply), ...cautions].join(' '), cautions.length > 0 ? 'yellow' : 'green');
        },
      }),
  }),

  command({
    title: "Reply to a run's agent, in a new run",
    shortcut: ['R', 'reply'],
    choices: sources.Runs,
    target: (focus) => Boolean(focus.task?.plan.agent) && withResult(focus),
    run: (ui, { occurrence, task, session }) =>
      ask(ui, {
        title: `Reply to ${occurrence.name}`,
        body: runLines(occurrence),
        fields: { text: { label: 'Tell agent', hint: "a new run starts from this one's result" } },
        submit: ({ text }) =>
          ui.send({
            label: `Reply to ${occurrence.name}`,
            method: 'occurrences.reply',
            params: { occurrence_id: occurrence.id, revision: task.revision, text },
            session_id: session.id,
          }),
      }),
  }),

  command({
    title: 'Accept a run that waits for review',
    shortcut: ['y', 'accept'],
    choices: unresolvedRuns,
    target: (focus) => focus.occurrence?.reason === 'review' && withResult(focus),
    run(ui, { occurrence, task, session, result }) {
      const params = { occurrence_id: occurrence.id, revision: task.revision };
      const action = { label: `Accept ${occurrence.name}`, params };
      confirm(ui, { ...action, method: 'occurrences.accept', session_id: session.id }, [
        ...runLines(occurrence),
        labelled('Ends as', 'succeeded_with_exception. Nothing is applied.'),
        [],
        ...changeLines(result),
      ]);
    },
  }),
];
