import { SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { shortened } from '../base/shortened.js';
import type { Core } from '../core/core.js';
import type { Call } from '../core/handlers.js';
import { defineJob, getJob } from '../drafts/jobs.js';
import type { Accepted } from '../protocol/jobs.js';
import { hasAgentStep } from '../protocol/plan.js';
import type { Binding, BoundReply } from '../protocol/records.js';
import { addedInstructions } from '../runs/added-instructions.js';
import { isMidAttempt } from '../runs/attempts.js';
import { controlRun } from '../runs/control-run.js';
import { effectOf } from '../runs/effects.js';
import { isStuck } from '../runs/life/states.js';
import { type Admitted, getOccurrence, requireAdmitted } from '../runs/store.js';
import { lastTurn } from '../runs/turns.js';
import { hasArtifact } from '../workspace/artifacts.js';
import { branchIn } from '../workspace/git/branch-line.js';
import { accepted, triggerJob } from './one-shot.js';
import { rebind } from './retry.js';

const rememberedExchanges = 16;
/** In characters. The exchange that is replied to keeps more than those before it. */
const longestText = { latest: 32_768, older: 2048 };

/** Accepts a run that goes on from another's result with a new instruction. The other run is left as it is. */
export function reply(core: Core, call: Call, id: string, text: string, revision?: number): Promise<Accepted> {
  return call.commit(() => {
    const earlier = requireAdmitted(getOccurrence(core, id));
    controlRun(core, call, earlier, revision);
    const { binding } = getJob(core, earlier.job_id);
    requireAnswerable(core, earlier, binding);
    const bound = {
      ...rebind(core, binding, earlier.task_id),
      daily_cap: undefined,
      reply: boundReply(core, earlier, binding, text),
    };
    requireAgent(earlier, bound);
    const job = defineJob(core, bound, earlier.name);
    const occurrence = triggerJob(core, job, { scope: `job:${job.id}`, key: newId('reply') });
    return accepted(core, occurrence, false, earlier.resolved_at === null ? [stillOpen(earlier)] : []);
  });
}

function requireAgent({ id }: Admitted, { plan }: Binding): void {
  if (!hasAgentStep(plan)) {
    throw new SalError('invalid_input', `${id} has no agent to reply to.`, `\`sal retry ${id}\` runs it again.`);
  }
}

function requireAnswerable(core: Core, earlier: Admitted, binding: Binding): void {
  const { id, state, result, resolved_at } = earlier;
  requireAgent(earlier, binding);
  if (effectOf(core, id)?.settled_at === null && state !== 'running') {
    throw new SalError('conflict', `Nobody knows yet whether ${id} published.`, `See \`sal effects inspect ${id}\`.`);
  }
  if (resolved_at === null && (!isStuck(earlier) || isMidAttempt(core, id))) {
    throw new SalError('conflict', `${id} is ${state}, and has no result to reply to yet.`, `See \`sal wait ${id}\`.`);
  }
  if (!result) {
    const hint = resolved_at === null ? `sal continue ${id} --text TEXT` : `sal retry ${id}`;
    throw new SalError('conflict', `${id} is ${state}, and left no result to start from.`, `Use \`${hint}\`.`);
  }
  if (result.artifact && !hasArtifact(core.paths, result.artifact)) {
    throw new SalError('not_found', `The result of ${id} is no longer stored.`, 'Run the plan again.');
  }
}

function boundReply(core: Core, earlier: Admitted, { reply: before, connector }: Binding, text: string): BoundReply {
  const { id, task_id, result, root, state, message, failure } = earlier;
  const latest = {
    asked: [before?.text ?? [], addedInstructions(core, task_id)].flat().join('\n\n'),
    answered: lastTurn(core, task_id)?.reply ?? '',
  };
  const older = (before?.exchanges ?? []).slice(1 - rememberedExchanges);
  const effect = connector?.builtin && effectOf(core, id);
  return {
    to: id,
    first: before?.first ?? id,
    text,
    exchanges: [...older.map((exchange) => cut(exchange, longestText.older)), cut(latest, longestText.latest)],
    setback: (state === 'failed' || state === 'blocked' ? message : failure?.message) ?? undefined,
    start: result?.artifact ? { result: result.artifact, workedIn: root } : undefined,
    branch: (effect?.state === 'happened' && branchIn(effect.detail ?? '')) || before?.branch,
  };
}

function cut({ asked, answered }: BoundReply['exchanges'][number], length: number) {
  return { asked: shortened(asked, length), answered: shortened(answered, length) };
}

function stillOpen({ id, state, reason, locks }: Admitted): string {
  const command = `sal ${reason === 'review' ? 'accept' : 'cancel'} ${id}`;
  const wait = state === 'waiting' && locks.length > 0 ? ' Until then the reply waits for its locks.' : '';
  return `${id} stays ${state}. \`${command}\` ends it, and takes nothing from the reply.${wait}`;
}
