import { printable } from '../../base/printable.js';
import { hasAgentStep } from '../../protocol/plan.js';
import { lastTurn, usageOf } from '../../runs/turns.js';
import type { BranchRequest } from '../../workspace/git/branch.js';
import { commitMessage, slugOf, subjectOf, type Work } from './commit-message.js';
import type { Publication } from './connector-call.js';

/** What `git-branch` is asked to do for a run. The same evidence always gives the same request. */
export function branchRequest(publication: Publication): BranchRequest {
  const { core, occurrence, binding, connector } = publication;
  const isReadable = binding.plan.branch === 'readable' || connector.readable === true;
  const work = workOf(publication);
  const subject = isReadable || hasAgentStep(binding.plan) ? subjectOf(work) : printable(work.mask(work.name));
  const prefix = connector.branchPrefix ?? 'sal/';
  return {
    id: occurrence.id,
    state: core.paths.state,
    result: occurrence.result?.artifact ?? null,
    source: binding.workspace.source,
    commit: binding.workspace.commit ?? '',
    prefix,
    branch: prefix + ((isReadable && (slugOf(subject, work.mask) || slugOf(work.name, work.mask))) || occurrence.id),
    isReadable,
    earlier: binding.reply?.branch,
    sign: connector.sign === true,
    message: commitMessage(subject, work),
  };
}

function workOf({ core, occurrence, binding: { plan, reply }, secrets }: Publication): Work {
  const { id, name, task_id, result } = occurrence;
  const turn = lastTurn(core, task_id);
  return {
    id,
    name,
    // A reply that is the first to publish brings the earlier work too, which its own instruction doesn't describe.
    aim: reply?.branch ? reply.text : plan.objective,
    answer: turn?.reply,
    usage: turn && usageOf(core, task_id),
    checks: plan.acceptance,
    result: result ?? { changes: [], changed: 0 },
    mask: (text) => secrets.mask(text),
  };
}
