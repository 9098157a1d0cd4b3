import type { NamedRoute } from '../../protocol/agent-settings.js';
import { type Trouble, trouble } from '../../runs/life/outcomes.js';
import { longestWaitMs, noteRefusal, spentUntil } from '../../runs/spent-routes.js';
import type { Run } from '../run.js';

/** For a run that has chosen to wait: what it would be told, if another run of its route has been told that already. */
export function knownQuota({ core, plan }: Run, route: NamedRoute): Trouble | undefined {
  const until = plan.on_quota === 'wait' ? spentUntil(core, route.name) : undefined;
  const now = core.clock.now();
  // A time that it can't wait for is no reason to fail without asking: the allowance may have been topped up.
  return until === undefined || until - now > longestWaitMs(route)
    ? undefined
    : waiting(trouble('agent_quota', `Another run has found the quota of "${route.name}" spent.`), route, now, until);
}

/** Tells the route's other runs of a refusal, and says how long this one would wait. */
export async function afterRefusal({ core, plan }: Run, route: NamedRoute, refusal: Trouble, resetsAt?: number) {
  const now = core.clock.now();
  const until = await core.ledger.write(() => noteRefusal(core, route, now, resetsAt));
  return plan.on_quota === 'wait' ? waiting(refusal, route, now, until) : refusal;
}

function waiting(refusal: Trouble, route: NamedRoute, now: number, until: number): Trouble {
  return { ...refusal, quota: { now, until, longestMs: longestWaitMs(route) } };
}
