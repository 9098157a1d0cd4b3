import { describeIgnoredChanges } from '../../base/ignored-changes.js';
import type { Core } from '../../core/core.js';
import { raiseAttention, settleAttention } from '../../core/inbox/items.js';
import { getTaskRow } from '../../drafts/tasks.js';
import type { Occurrence } from '../../protocol/records.js';

/** Keeps the inbox item of an occurrence in step with its state. */
export function updateAttention(core: Core, occurrence: Occurrence, remedies?: string[]): void {
  const { id, name, state, reason, message, session_id, definition_id, task_id, resolved_at } = occurrence;
  const isStuck = ['failed', 'blocked', 'waiting'].includes(state) || reason === 'outcome_unknown';
  const needsAction = resolved_at === null && isStuck;
  const hasResult = resolved_at !== null && ['succeeded', 'succeeded_with_exception', 'failed'].includes(state);
  const source = { session_id, occurrence_id: id, definition_id };
  const title = `${name}: ${state}${reason ? ` (${reason})` : ''}`;
  const detail = [message, describeIgnoredChanges(occurrence.result)].filter(Boolean).join(' ');
  if (needsAction) {
    raiseAttention(core, {
      ...source,
      source_key: `occurrence:${id}`,
      kind: state,
      needs_action: true,
      title,
      detail,
      commands: [...(remedies ?? usualRemedies(occurrence)), ...(state === 'cancelled' ? [] : [`sal cancel ${id}`])],
      evidence: [state, reason, message, task_id && getTaskRow(core, task_id).revision],
    });
  } else {
    settleAttention(core, `occurrence:${id}`);
  }
  if (hasResult) {
    // The results of a schedule share one item, so that a month of them is one line. Its closed failures share
    // another, so that the next success doesn't hide them.
    raiseAttention(core, {
      ...source,
      source_key: `${state === 'failed' ? 'failure' : 'result'}:${definition_id ?? id}`,
      kind: state === 'failed' ? 'failed' : 'result',
      needs_action: state === 'failed',
      title,
      detail,
      commands: [
        `sal logs ${id}`,
        ...(occurrence.result?.artifact ? [`sal diff ${id}`, `sal apply ${id}`] : []),
        ...(state === 'failed' && definition_id ? [`sal schedules test ${definition_id}`] : []),
      ],
      evidence: id,
    });
  }
}

function usualRemedies({ id, reason }: Occurrence): string[] {
  const goOn = reason === 'scope_changed' ? [] : [`sal continue ${id}`];
  return [`sal logs ${id}`, ...goOn, `sal retry ${id}`];
}
