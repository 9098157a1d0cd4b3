import { describeIgnoredChanges } from '../../base/ignored-changes.js';
import { sentences } from '../../base/sentences.js';
import type { Core } from '../../core/core.js';
import { raiseAttention, settleAttention } from '../../core/inbox/items.js';
import { getTaskRow } from '../../drafts/tasks.js';
import type { Occurrence } from '../../protocol/records.js';
import { pendingApprovalOf } from '../approvals/records.js';
import { effectOf } from '../effects.js';
import { raiseOutcome } from '../track-record.js';
import { lastAnswer } from '../turns.js';
import { failureDetails } from './failure-details.js';
import type { Advice } from './happenings.js';
import { remediesFor } from './reasons.js';

/** The inbox item of a run that needs a person. */
export function raiseStuckItem(core: Core, occurrence: Occurrence, advice?: Advice): void {
  const { id, state, reason, message, task_id } = occurrence;
  const ids = { approval_id: pendingApprovalOf(core, id)?.id, effect_id: effectOf(core, id)?.id };
  const remedies = remediesFor(reason, { ...occurrence, ...ids, ...advice });
  raiseAttention(core, {
    ...wordsFor(core, occurrence),
    source_key: `occurrence:${id}`,
    kind: state,
    needs_action: true,
    commands: [...remedies, ...(state === 'cancelled' ? [] : [`sal cancel ${id}`])],
    evidence: [state, reason, message, task_id && getTaskRow(core, task_id).revision],
  });
}

export function settleStuckItem(core: Core, occurrenceId: string): void {
  settleAttention(core, `occurrence:${occurrenceId}`);
}

/**
 * The results of a schedule share one item, so that a month of them is one line. Its closed failures share another,
 * so that the next success doesn't hide them.
 */
export function reportResult(core: Core, occurrence: Occurrence): void {
  const { id, definition_id, result } = occurrence;
  const hasFailed = occurrence.state === 'failed';
  raiseOutcome(core, occurrence, {
    ...wordsFor(core, occurrence),
    source_key: `${hasFailed ? 'failure' : 'result'}:${definition_id ?? id}`,
    kind: hasFailed ? 'failed' : 'result',
    needs_action: hasFailed,
    commands: [
      `sal logs ${id}`,
      ...(occurrence.outputs?.artifact ? [`sal get ${id}`] : []),
      ...(result?.artifact ? [`sal diff ${id}`, `sal apply ${id}`] : []),
      ...(hasFailed && definition_id ? [`sal schedules test ${definition_id}`] : []),
    ],
    evidence: id,
  });
}

function wordsFor(core: Core, occurrence: Occurrence) {
  const { id, name, state, reason, message, result, session_id, definition_id, task_id } = occurrence;
  const answer = lastAnswer(core, task_id)?.trim();
  return {
    session_id,
    occurrence_id: id,
    definition_id,
    title: `${name}: ${state}${reason ? ` (${reason})` : ''}`,
    detail: sentences(message, describeIgnoredChanges(result)),
    failure: failureDetails(core, occurrence),
    answer,
  };
}
