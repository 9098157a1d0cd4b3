import type { Attempt } from '../../../protocol/records.js';

const names = { setup: 'Setup', when: 'Condition', step: 'Step', verify: 'Checks', effect: 'Publication' };

export function attemptName({ kind, step_key }: Attempt): string {
  return step_key ?? names[kind];
}
