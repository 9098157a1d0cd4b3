import { SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import type { Call, Handlers } from '../../core/handlers.js';
import { requireUnchangedScope } from '../../drafts/binding.js';
import { getJob } from '../../drafts/jobs.js';
import { advanceTask, getTaskRow, requireNotCancelled, type StoredTask } from '../../drafts/tasks.js';
import type { Extensions, RunRecords } from '../../protocol/records.js';
import type { recoveryMethods } from '../../protocol/tasks.js';
import { addInstruction } from '../added-instructions.js';
import { allowanceOf, spentLimit } from '../allowance.js';
import { attemptsOf } from '../attempts.js';
import { controlRun } from '../control-run.js';
import { shortfalls } from '../evidence.js';
import { requireNoLeftovers } from '../leftovers.js';
import { apply, requireLegal } from '../life/apply.js';
import type { Happening } from '../life/happenings.js';
import { nextAction } from '../progression.js';
import { receiptsOf, voidReceipts } from '../receipts.js';
import { recordRoot, rootRecordOf } from '../root/record.js';
import { freezeAsItStands, keepLastOutputs } from '../root/stopped-root.js';
import { type Admitted, getOccurrence, occurrenceOfTask } from '../store.js';
import { runRecords, taskRecords } from '../views.js';
import { controlTask } from './tasks.js';

interface Target {
  task_id: string;
  revision?: number;
}

/** What an operator adds to a task in going on with it. */
interface Additions {
  extend: Extensions;
  text?: string;
}

interface Stopped {
  task: StoredTask;
  occurrence: Admitted;
}

const continued = { type: 'continued' } as const;

export function recoveryHandlers(core: Core): Handlers<typeof recoveryMethods> {
  return {
    'tasks.continue': (params, call) => continueTask(core, call, params, () => taskRecords(core, params.task_id)),

    async 'tasks.verify'(params, call) {
      const again = await holdStopped(core, call, params, continued);
      return call.commit(() => {
        const stopped = again();
        if (nextAction(stopped.task.plan, attemptsOf(core, stopped.occurrence.id)).kind !== 'verify') {
          const hint = 'Use `sal tasks continue`, or `sal tasks finish --exception-reason TEXT`.';
          throw new SalError('conflict', `The task ${params.task_id} has steps that have not completed.`, hint);
        }
        requeue(core, stopped, 'task.verifying', params);
        return taskRecords(core, params.task_id);
      });
    },

    'tasks.finish': (params, call) => finishTask(core, call, params, () => taskRecords(core, params.task_id)),
  };
}

/** The revision that was seen waiting is the one that is finished, so a run that has moved on since is refused. */
export function acceptReviewed(
  core: Core,
  call: Call,
  id: string,
  exception_reason: string,
  seen?: number,
): Promise<RunRecords> {
  const occurrence = getOccurrence(core, id);
  const { state, reason, task_id, resolved_at } = occurrence;
  controlRun(core, call, occurrence, seen);
  if (reason !== 'review' || task_id === null) {
    const hasFailed = ['failed', 'blocked'].includes(state) && resolved_at === null && task_id !== null;
    const hint = hasFailed
      ? `To end it without its evidence: \`sal tasks finish ${task_id} --exception-reason TEXT\`.`
      : `See \`sal status ${id}\`.`;
    throw new SalError(
      'conflict',
      `${id} doesn't wait for review: it is ${state}${reason ? ` (${reason})` : ''}.`,
      hint,
    );
  }
  const { revision } = getTaskRow(core, task_id);
  return finishTask(core, call, { task_id, revision, exception_reason }, () => runRecords(core, id));
}

async function finishTask<Reply>(
  core: Core,
  call: Call,
  params: Target & { exception_reason: string },
  reply: () => Reply,
): Promise<Reply> {
  const again = await holdStopped(core, call, params, { type: 'finished', exception: { reason: '', missing: [] } });
  await keepLastOutputs(core, again().occurrence);
  const root = await freezeAsItStands(core, again().occurrence);
  return call.commit(() => {
    const { task, occurrence } = again();
    const { plan } = getJob(core, occurrence.job_id).binding;
    const attempts = attemptsOf(core, occurrence.id);
    const evidence = { attempts, result: root?.result ?? null, receipts: receiptsOf(core, task.id) };
    const missing = shortfalls(plan, evidence).map((shortfall) => shortfall.message);
    const exception = { reason: params.exception_reason, missing };
    root?.record();
    advanceTask(core, task, 'task.finished', exception);
    apply(core, occurrence.id, { type: 'finished', exception });
    return reply();
  });
}

/** Queues a new attempt at whatever has not completed, on the root as it is now. */
export async function continueTask<Reply>(
  core: Core,
  call: Call,
  params: Target & Additions,
  reply: () => Reply,
): Promise<Reply> {
  const again = await holdStopped(core, call, params, continued);
  return call.commit(() => {
    const stopped = again();
    const record = rootRecordOf(core, stopped.occurrence.id);
    if (params.text !== undefined) {
      addInstruction(core, stopped.task, stopped.occurrence.id, params.text);
    }
    requeue(core, stopped, 'task.continued', params);
    recordRoot(core, stopped.occurrence.id, {
      ...record,
      state: record.state.kind === 'unmade' ? record.state : { kind: 'adopt' },
      result: null,
    });
    voidReceipts(core, stopped.task.id);
    return reply();
  });
}

/** Makes sure that nothing of the task runs. Returns a check, for the commit, that it has not moved since. */
async function holdStopped(
  core: Core,
  call: Call,
  { task_id, revision }: Target,
  word: Happening,
): Promise<() => Stopped> {
  const { task, occurrence } = stoppedTask(core, call, { task_id, revision }, word);
  core.readiness.require();
  await requireNoLeftovers(core, occurrence.id);
  return () => stoppedTask(core, call, { task_id, revision: task.revision }, word);
}

/** Refuses unless its run would take the operator's word now. */
function stoppedTask(core: Core, call: Call, { task_id, revision }: Target, word: Happening): Stopped {
  const task = controlTask(core, call, task_id, revision);
  requireNotCancelled(task);
  const occurrence = occurrenceOfTask(core, task_id);
  if (!occurrence) {
    const hint = 'Start it with `sal jobs create` and `sal jobs run`.';
    throw new SalError('conflict', `The task ${task_id} has not been triggered.`, hint);
  }
  requireLegal(core, occurrence.id, word);
  return { task, occurrence };
}

function requeue(core: Core, { task, occurrence }: Stopped, event: string, { extend, text }: Additions): void {
  const { binding } = getJob(core, occurrence.job_id);
  requireUnchangedScope(core, binding, task.plan);
  requireRaised(core, { task, occurrence }, extend);
  advanceTask(core, { ...task, extensions: { ...task.extensions, ...extend } }, event, { extend, text });
  const action = nextAction(binding.plan, attemptsOf(core, occurrence.id));
  const spent = spentLimit(action, allowanceOf(core, task.id, binding));
  if (spent) {
    throw new SalError('limit', spent.message, `To go past it, add \`--extend ${spent.extension}\`.`);
  }
  apply(core, occurrence.id, continued);
}

/** An extension gives the new total. One below the present limit was probably meant as an addition. */
function requireRaised(core: Core, { task, occurrence }: Stopped, extend: Extensions): void {
  const { limits, maxSteps } = allowanceOf(core, task.id, getJob(core, occurrence.job_id).binding);
  const present: Extensions = { ...limits, max_steps: maxSteps };
  for (const [name, value] of Object.entries(extend)) {
    const limit = present[name as keyof Extensions] ?? 0;
    if (value < limit) {
      throw new SalError(
        'invalid_input',
        `${name} is ${limit} already, so ${value} would lower it.`,
        'Give the new total.',
      );
    }
  }
}
