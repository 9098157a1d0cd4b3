import { expect, test } from 'vitest';
import { trouble } from '../../../dist/runs/life/outcomes.js';
import { reasons } from '../../../dist/runs/life/reasons.js';
import { seeded } from '../../support/seeded.ts';
import { SimulatedRun } from '../../support/simulated-run.ts';

const histories = 100_000;
const longestHistory = 24;

const completed = { kind: 'completed' };
const cancel = { type: 'cancelled', message: 'Cancelled.' };
/** The machine works these out for itself. */
const derived = ['approval_denied', 'not_published', 'outcome_unknown', 'restored'];
const troubles = Object.keys(reasons)
  .filter((reason) => ['failed', 'blocked'].includes(reasons[reason].state) && !derived.includes(reason))
  .map((reason) => trouble(reason));
const verdicts = [{ kind: 'verified' }, { kind: 'unchecked', message: 'Review it.' }, { kind: 'not_needed' }];
const retryTerms = {
  policy: { attempts: 3, delay_ms: 10, max_delay_ms: 100 },
  now: 0,
  luck: 0,
  outOfTime: trouble('limit'),
};
const findings = [
  { state: 'happened', settled_by: 'lookup', detail: null },
  { state: 'not_happened', settled_by: 'lookup', detail: null },
  { state: 'unknown', looking_up: false, detail: null },
];

/** Each may come at any time, in order or not. The machine must refuse or absorb what makes no sense. */
const events = {
  admit: (run) => run.tell({ type: 'admitted', task_id: 'tsk', job_id: 'job' }),
  dispatch(run, random) {
    const attempt = { id: `att_${run.attemptsOpened}`, kind: random.pick(['setup', 'step', 'verify']), step_key: 's' };
    run.tell({ type: 'dispatched', attempt }, { hasResult: false });
  },
  end(run, random) {
    const failure = random.chance(0.3) ? trouble('step_failed') : random.pick([...troubles, { kind: 'cancelled' }]);
    const now = run.attemptsOpened * 10;
    const spent = { ...trouble('agent_quota'), quota: { now, until: now + 10, longestMs: 25 } };
    const outcome = random.chance(0.5) ? completed : random.chance(0.2) ? spent : failure;
    const sequel = random.chance(0.5) ? completed : random.pick(random.chance(0.5) ? verdicts : troubles);
    const retry = random.chance(0.5) ? { ...retryTerms, timeLeftMs: random.pick([15, 1000]) } : undefined;
    run.tell({ type: 'attempt_ended', outcome, sequel, exitCode: 0, retry }, { hasResult: random.chance(0.9) });
  },
  wake: (run) => run.tell({ type: 'woken' }),
  halt: (run, random) => run.tell({ type: 'halted', stop: random.pick(troubles) }),
  ask: (run) => run.tell({ type: 'asked', question: 'May I?' }, { hasPendingApproval: true }),
  answer(run, random) {
    const answer = random.pick(['approved', 'denied', 'expired']);
    if (run.facts.hasPendingApproval) {
      run.tell({ type: 'answered', approvalId: 'apr', answer }, { hasPendingApproval: false });
    }
  },
  resume: (run) => run.tell({ type: 'resumed' }),
  publish(run) {
    if (run.connector) {
      run.tell({ type: 'dispatched', attempt: { id: 'att_effect', kind: 'effect' }, connector: run.connector.name });
    }
  },
  find(run, random) {
    const attemptEnd = run.facts.attempt ? { state: 'completed' } : undefined;
    run.tell({ type: 'effect_found', finding: random.pick(findings), attemptEnd });
  },
  drain: (run) => run.tell({ type: 'drained', connector: run.connector }),
  crash: (run) => run.crash(),
  restore(run, random) {
    run.tell({ type: 'restored', message: 'Restored.', hasLostWork: random.chance(0.3) });
    run.crash();
  },
  continue: (run) => run.tell({ type: 'continued' }),
  finish: (run) => run.tell({ type: 'finished', exception: { reason: 'seen', missing: [] } }),
  cancel: (run) => run.tell(cancel),
  discard: (run) => run.tell({ type: 'discarded' }),
  retry: (run) => run.tell({ type: 'retried' }),
};

/** What would come next in an orderly life, so that histories reach the far states. */
function likelyEvents({ status: { state, reason }, isAdmitted, attempt, effect }) {
  if (effect) {
    return ['find', 'find', 'crash', 'drain'];
  }
  if (reason === 'retry' || reason === 'quota') {
    return ['wake', 'wake', 'crash'];
  }
  if (reason === 'approval') {
    return ['answer', 'resume'];
  }
  if (state === 'queued' || state === 'running') {
    return attempt ? ['end', 'end', 'end', 'ask', 'crash'] : ['dispatch', 'dispatch', 'dispatch', 'ask', 'publish'];
  }
  return state === 'cancelled' || (state === 'failed' && reason === 'interrupted')
    ? ['drain']
    : [isAdmitted ? 'continue' : 'admit'];
}

function live(seed, reached) {
  const random = seeded(seed);
  const isScheduled = random.chance(0.5);
  const run = new SimulatedRun({
    isScheduled,
    closesFailures: isScheduled && random.chance(0.5),
    closesInterruptions: isScheduled && random.chance(0.5),
    locks: random.pick(['none', 'wanted']),
    connector: random.chance(0.5) ? { name: 'post', hasLookup: random.chance(0.5) } : undefined,
  });
  try {
    for (let left = random.below(longestHistory); left > 0; left--) {
      events[random.pick(random.chance(0.75) ? likelyEvents(run.facts) : Object.keys(events))](run, random);
      reached.add(run.status.state).add(run.status.reason);
      if (run.hasOpenItem) {
        run.checkRemedies();
      }
    }
    // Whatever has happened, an operator can bring it to an end.
    run.tell(cancel);
    events.drain(run);
    run.tell({ type: 'effect_found', finding: findings[1] });
    if (!run.status.resolved) {
      throw new Error('every run can be resolved');
    }
  } catch (error) {
    throw new Error(`Seed ${seed}: ${error.message}\n${run.history.map((step) => JSON.stringify(step)).join('\n')}`);
  }
}

test('no history of a run breaks an invariant, and together they reach every state and reason', () => {
  const reached = new Set();
  for (let seed = 1; seed <= histories; seed++) {
    live(seed, reached);
  }
  const states = ['reserved', 'queued', 'running', 'waiting', 'failed', 'blocked', 'cancelled', 'skipped'];
  const all = [null, ...states, 'succeeded', 'succeeded_with_exception', ...Object.keys(reasons)];
  expect(reached).toEqual(new Set(all));
});
