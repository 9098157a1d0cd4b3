import { formatCount, parseLimits } from '../../../base/quantities.js';
import { isUnderWay } from '../../../client/session-view.js';
import { cautionsOf, summarizeApplied } from '../../../display/applied.js';
import { formatTime } from '../../../display/format.js';
import type { Occurrence, RunRecords, Task } from '../../../protocol/records.js';
import { remediesFor } from '../../../runs/life/reasons.js';
import { isStuck, wakesItself } from '../../../runs/life/states.js';
import type { Action } from '../parts/action-dialog.js';
import { Notice } from '../parts/messages.js';
import { stateText } from '../parts/state.js';

type Open = (occurrenceId: string) => void;

/** What can be done with a run as it stands. `open` shows a run that an action has made. */
export function actionsFor({ occurrence: run, task }: RunRecords, source: string, open: Open): Action[] {
  const seen = { occurrence_id: run.id, revision: task?.revision };
  const isOpen = run.resolved_at === null && run.state !== 'cancelled';
  const hasStopped = !isUnderWay({ occurrence: run, task }) && run.reason !== 'outcome_unknown';
  const mayGoOn =
    isOpen &&
    (isStuck(run) || wakesItself(run)) &&
    remediesFor(run.reason, run).some((command) => command.startsWith('sal continue'));
  const offered = [
    run.reason === 'review' && accept(run, seen),
    hasStopped && run.result?.artifact && apply(run, seen, source),
    hasStopped && run.result && task?.usage && reply(run, seen, open),
    mayGoOn && goOn(run, seen, task),
    hasStopped && retry(run, seen, open),
    isOpen && cancel(run, seen),
  ];
  return offered.filter((action) => !!action);
}

/** The run, and the revision of its task that was on the screen. */
interface Seen {
  occurrence_id: string;
  revision?: number;
}

function accept({ name }: Occurrence, seen: Seen): Action {
  return {
    verb: 'Accept',
    title: `Accept ${name}?`,
    says: 'It ends as succeeded with an exception: your review stands in for a check. Your files change only when you apply it.',
    style: 'primary',
    act: (send) => send('occurrences.accept', seen).then(() => 'Accepted.'),
  };
}

function apply({ name, state, result, applied_at }: Occurrence, seen: Seen, source: string): Action {
  return {
    verb: 'Apply',
    title: `Apply ${name}?`,
    says: `Its changes to ${formatCount(result?.changed ?? 0, 'file')} are written into \`${source}\`. If any of them has changed there since, nothing is written.`,
    style: state.startsWith('succeeded') && !applied_at ? 'primary' : undefined,
    body: (
      <>
        {applied_at && <Notice tone="dim" title={`It was applied at ${formatTime(applied_at)}.`} />}
        {state !== 'succeeded' && <Notice tone="yellow" title="No check has passed on these changes as a whole." />}
        <label className="check">
          <input type="checkbox" name="merge" /> Merge with later edits, unless they conflict
        </label>
        <label className="check">
          <input type="checkbox" name="markers" /> Write conflicts too, between markers
        </label>
      </>
    ),
    async act(send, { merge, markers }) {
      const how = { merge: merge ? true : undefined, markers: markers ? true : undefined };
      const applied = await send('occurrences.apply', { ...seen, ...how });
      return [summarizeApplied(applied), ...cautionsOf(applied)].join(' ');
    },
  };
}

function reply(run: Occurrence, seen: Seen, open: Open): Action {
  return {
    verb: 'Reply',
    title: `Reply to ${run.name}`,
    says: 'A new run starts from this result, and the agent gets your instruction. This run stays as it is.',
    body: (
      <label>
        Instruction <textarea name="text" rows={5} required />
      </label>
    ),
    async act(send, { text = '' }) {
      const { occurrence, warnings } = await send('occurrences.reply', { ...seen, text });
      open(occurrence.id);
      const told = warnings.map((warning) => (warning.startsWith(`${run.id} stays `) ? stillOpen(run) : warning));
      return ['A new run has your reply.', ...told].join(' ');
    },
  };
}

/** The daemon's warning of this names a command, where the page has a button. */
function stillOpen(run: Occurrence): string {
  const wait = run.state === 'waiting' && run.locks.length > 0 ? ' Until then the reply waits for its locks.' : '';
  return `The earlier run stays ${stateText(run)} until you ${run.reason === 'review' ? 'accept' : 'cancel'} it.${wait}`;
}

function goOn({ name, reason }: Occurrence, seen: Seen, task: Task | null): Action {
  const warning = reason === 'interrupted' ? ' The interrupted step runs again, and may repeat part of its work.' : '';
  return {
    verb: 'Continue',
    title: `Continue ${name}?`,
    says: `It goes on in its own copy, as that is now, from the first step that has not completed. Its checks run again.${warning}`,
    body: (
      <>
        {task?.plan.agent && (
          <label>
            A further instruction{reason !== 'review' && ' (optional)'}
            <textarea name="text" rows={3} required={reason === 'review'} />
          </label>
        )}
        <label>
          New limits (optional) <input name="extend" placeholder="runtime=2h cost_usd=5" />
        </label>
      </>
    ),
    async act(send, { text, extend = '' }) {
      await send('occurrences.continue', { ...seen, extend: parseLimits(extend), text: text || undefined });
      return 'It goes on.';
    },
  };
}

function retry({ name, resolved_at }: Occurrence, seen: Seen, open: Open): Action {
  return {
    verb: 'Retry',
    title: `Retry ${name}?`,
    says: `${resolved_at === null ? 'This run is cancelled. ' : ''}A new run takes every step again, in a fresh copy of the same capture.`,
    async act(send) {
      const { occurrence, duplicate } = await send('occurrences.retry', seen);
      open(occurrence.id);
      return duplicate ? 'It was retried already, as this run.' : 'A new run has started.';
    },
  };
}

function cancel({ name, definition_id }: Occurrence, seen: Seen): Action {
  return {
    verb: 'Cancel',
    title: `Cancel ${name}?`,
    says: `Its processes are ended, and it can't be continued. What it changed is kept for a diff.${definition_id ? ' Its schedule goes on.' : ''}`,
    style: 'danger',
    act: (send) => send('occurrences.cancel', seen).then(() => 'Cancelled.'),
  };
}
