import type { Effect } from '../../protocol/effects.js';
import type { Attempt } from '../../protocol/records.js';
import { addedNothing } from '../../workspace/git/branch-line.js';
import type { EffectFacts } from './states.js';

export function describeAction({ kind, step_key }: Pick<Attempt, 'kind' | 'step_key'>): string {
  return {
    setup: 'setup',
    when: 'the `when` condition',
    step: `step "${step_key}"`,
    verify: 'verification',
    effect: 'the connector',
  }[kind];
}

export function describeState(state: Effect['state']): string {
  return { dispatched: 'is under way', unknown: 'is unknown', happened: 'happened', not_happened: 'did not happen' }[
    state
  ];
}

export function describeEffect({ connector, state, detail, settled_by }: EffectFacts): string {
  if (state === 'happened' && settled_by === 'connector') {
    const outcome = addedNothing(detail ?? '') ? 'Nothing new to publish' : 'Published';
    return `${outcome} with the connector "${connector}"${detail ? ` (${detail})` : ''}.`;
  }
  return `The effect of the connector "${connector}" ${describeState(state)}. ${detail ?? ''}`.trim();
}

/** A message without its amounts and names of scratch directories, which differ from one try to the next. */
export function gistOf(message: string): string {
  return message.slice(0, 1024).replace(/_\w{12}|[\d.]+/g, '');
}
