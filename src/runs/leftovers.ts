import { SalError } from '../base/errors.js';
import type { Core } from '../core/core.js';
import { ControlGroup } from '../executors/control-group.js';
import { sweep } from '../executors/sweep.js';
import { attemptsOf, processesOf } from './attempts.js';

/** Ends what is left of an occurrence's last attempt. Returns the pids that survive. */
export async function endLeftovers(core: Core, occurrenceId: string): Promise<number[]> {
  const last = attemptsOf(core, occurrenceId).at(-1);
  if (!last) {
    return [];
  }
  const swept = await sweep({
    marker: `SAL_ATTEMPT_ID=${last.id}`,
    leaders: processesOf(core, last.id),
    leadersAreFresh: false,
    graceMs: core.settings.current.killGraceMs,
  });
  return [...new Set([...swept, ...((await ControlGroup.leftBy(last.id)?.end()) ?? [])])];
}

export async function requireNoLeftovers(core: Core, occurrenceId: string): Promise<void> {
  const survivors = await endLeftovers(core, occurrenceId);
  if (survivors.length > 0) {
    const message = `Processes of the last attempt are still alive: ${survivors.join(', ')}.`;
    throw new SalError('conflict', message, 'End them, and try again.');
  }
}
