import type { Core } from '../core/core.js';
import type { Occurrence } from '../protocol/records.js';
import { apply } from './life/apply.js';

/** Inside a write. The run, its job and its task's grant are cancelled together. */
export function cancelOccurrence(
  core: Core,
  { id }: Pick<Occurrence, 'id'>,
  message = 'Cancelled by an operator.',
): void {
  apply(core, id, { type: 'cancelled', message });
}
