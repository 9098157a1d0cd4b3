import { type Command, Option } from 'commander';
import type { DailyCap } from '../protocol/agent-settings.js';
import type { PlanInput } from '../protocol/plan.js';
import { addLimit, repeated, usageError } from './options.js';

export interface AgentChoiceOptions {
  allow?: string[];
  dailyCap?: DailyCap;
}

export interface AgentPlanOptions {
  agent?: string;
  prompt?: string;
  model?: string;
  onQuota?: PlanInput['on_quota'];
  report?: string;
  policy?: string;
  protect?: string[];
  limit?: PlanInput['limits'];
}

const agentOptions = 'Agent work:';

export function withAgentChoices(command: Command): Command {
  const capHelp = "cap a schedule's requests, tokens or cost_usd in a day, such as cost_usd=5 (repeatable)";
  return command
    .optionsGroup(agentOptions)
    .option('--allow <pattern>', "add to the agent's policy, such as 'npm run *' or 'fetch:*' (repeatable)", repeated)
    .option('--daily-cap <limit=value>', capHelp, addLimit)
    .optionsGroup('Options:');
}

export function withAgentPlanOptions(command: Command): Command {
  return command
    .optionsGroup(agentOptions)
    .option('--agent <name>', 'the route that takes the instructions')
    .option('--prompt <text>', 'an instruction for the agent, in place of a plan')
    .option('--model <name>', 'one of the models that `sal agents test` lists')
    .addOption(
      new Option('--on-quota <what>', 'at a rate limit or a spent allowance (default: fail)').choices(['wait', 'fail']),
    )
    .option('--report <file>', "save the agent's last answer as this deliverable")
    .option('--policy <name>', 'govern the agent by this policy from settings')
    .option(
      '--limit <limit=value>',
      "set one of the plan's limits, such as memory=2G or cost_usd=2 (repeatable)",
      addLimit,
    )
    .option('--protect <pattern>', 'fail the run if these paths change (repeatable)', repeated)
    .optionsGroup('Options:');
}

/** The one-line form. Its checks are the step's own, so that a failure goes back to the agent. */
export function promptPlan({ agent, prompt, check = [] }: AgentPlanOptions & { check?: string[] }): PlanInput {
  if (agent === undefined) {
    throw usageError('--prompt needs --agent NAME.', '`sal agents list` shows the routes.');
  }
  return { steps: [{ key: 'run', instruction: prompt, checks: check.map((_, index) => `check-${index + 1}`) }] };
}

export function agentFields(plan: PlanInput, options: AgentPlanOptions): Partial<PlanInput> {
  const { agent, model, onQuota, report, policy, protect } = options;
  return {
    ...(agent !== undefined && { agent }),
    ...(model !== undefined && { model }),
    ...(onQuota && { on_quota: onQuota }),
    ...(report !== undefined && { report }),
    ...(policy !== undefined && { policy }),
    ...(protect && { protect: [plan.protect ?? [], protect].flat() }),
  };
}
