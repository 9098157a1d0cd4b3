import { crashPoint } from '../../base/crash-points.js';
import { messageOf } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import { UnderWay } from '../../base/under-way.js';
import { reportFailure } from '../../core/report.js';
import type { KnownProcess } from '../../executors/process-table.js';
import { type AttemptEnd, attemptsOf, recordProcesses } from '../../runs/attempts.js';
import { hasLookup } from '../../runs/connector-facts.js';
import { type Finding, getEffect } from '../../runs/effects.js';
import { shortfalls } from '../../runs/evidence.js';
import { blockingAs } from '../../runs/halt.js';
import { apply } from '../../runs/life/apply.js';
import { nextAction } from '../../runs/progression.js';
import { receiptsOf } from '../../runs/receipts.js';
import { getOccurrence, requireAdmitted } from '../../runs/store.js';
import type { Run } from '../run.js';
import { mustPublish } from '../verdict.js';
import { askToPublish, isApproved } from './approval.js';
import { type CallOutcome, ConnectorCall, type Publication } from './connector-call.js';

/** By base commit. `git-branch` looks for the same change before it commits, and no other may commit in between. */
const commits = new UnderWay();

/** Read from the evidence, so that a run which was stopped or asked for approval goes on from here. */
export function isReadyToPublish(run: Run): boolean {
  const { core, occurrence, plan, root } = run;
  if (!mustPublish(run) || !root.result) {
    return false;
  }
  const attempts = attemptsOf(core, occurrence.id);
  const last = attempts.at(-1);
  const wasJudged = last?.state === 'completed' && (last.kind === 'verify' || plan.acceptance.length === 0);
  const evidence = { attempts, result: root.result, receipts: receiptsOf(core, occurrence.task_id) };
  return wasJudged && nextAction(plan, attempts).kind === 'verify' && shortfalls(plan, evidence).length === 0;
}

/** Asks for approval, or calls the connector, once. It throws only while nothing has been dispatched. */
export async function publish(run: Run): Promise<void> {
  const { core, binding, secrets, log } = run;
  const { connector } = binding;
  if (!connector) {
    return;
  }
  const occurrence = requireAdmitted(getOccurrence(core, run.occurrence.id));
  const publication = { core, occurrence, binding, connector, secrets, log };
  if (connector.approval && !isApproved(publication)) {
    return core.ledger.write(() => {
      run.requireGrant();
      askToPublish(publication);
    });
  }
  const call = new ConnectorCall(publication);
  try {
    await blockingAs('provisioning', call.prepare());
    const work = () => callOnce(run, publication, call);
    await (connector.builtin ? commits.inTurn(binding.workspace.commit ?? '', run.signal, work) : work());
  } finally {
    await call.cleanUp();
  }
}

async function callOnce(run: Run, publication: Publication, call: ConnectorCall): Promise<void> {
  const { core, occurrence } = publication;
  crashPoint('effect-undispatched');
  const { attemptId, effectId } = await core.ledger.write(() => dispatch(run));
  crashPoint('effect-dispatched');
  const onStart = (leader: KnownProcess) => {
    const recording = core.ledger.write(() => recordProcesses(core, attemptId, [leader]));
    recording.catch((error) => reportFailure('Recording a connector', error));
  };
  const markers = { SAL_ATTEMPT_ID: attemptId, SAL_EFFECT_ID: effectId };
  const outcome = await call.run('command', { signal: run.signal, markers, onStart }).catch(lostTrack);
  crashPoint('effect-unsettled');
  const finding = findingOf(publication, outcome);
  await core.ledger.write(() =>
    apply(core, occurrence.id, { type: 'effect_found', finding, attemptEnd: attemptEnd(run, outcome) }),
  );
}

function dispatch(run: Run) {
  const { core, occurrence, binding, log } = run;
  run.requireGrant();
  const attempt = { id: newId('att'), kind: 'effect', step_key: null, log_offset: log.end } as const;
  apply(core, occurrence.id, { type: 'dispatched', attempt, connector: binding.connector?.name ?? '' });
  return { attemptId: attempt.id, effectId: getEffect(core, occurrence.id).id };
}

function lostTrack(error: unknown): CallOutcome {
  return { code: null, neverStarted: false, description: `could not be followed: ${messageOf(error)}`, lastLine: '' };
}

function attemptEnd(run: Run, { code }: CallOutcome): AttemptEnd {
  if (code === 0) {
    return { state: 'completed', exit_code: code };
  }
  const cutShort = run.isCancelled ? 'cancelled' : 'interrupted';
  return { state: code === null && run.signal.aborted ? cutShort : 'failed', exit_code: code };
}

/** Only exit 0 confirms, and only a command that never started is known to have done nothing. */
function findingOf({ connector }: Publication, { code, neverStarted, description, lastLine }: CallOutcome): Finding {
  if (code === 0) {
    return { state: 'happened', settled_by: 'connector', detail: lastLine || null };
  }
  const detail = `The connector ${description}${lastLine ? ` (${lastLine})` : ''}.`;
  return neverStarted
    ? { state: 'not_happened', settled_by: 'connector', detail }
    : { state: 'unknown', looking_up: hasLookup(connector), detail };
}
