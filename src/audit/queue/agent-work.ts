import { SalError } from '../../base/errors.js';
import { validate } from '../../base/validation.js';
import type { Core } from '../../core/core.js';
import { routeNamed } from '../../core/settings/route-named.js';
import { proveScope } from '../../drafts/prove-scope.js';
import { describeScopeChanges, resolveScope, scopeChanges } from '../../drafts/scope.js';
import { definingEnvironment } from '../../executors/environment.js';
import { plan as planSchema } from '../../protocol/plan.js';
import type { AgentChoices } from '../../protocol/queue.js';
import type { Binding, Scope } from '../../protocol/records.js';
import { Halt } from '../../runs/halt.js';

/** What an entry's agent is bound to, which is what a plan of one instruction would be. */
export type AgentWork = Pick<Binding, 'plan' | 'environment'> & Required<Omit<Scope, 'connector'>>;

/** Whatever is refused here costs no entry. */
export async function bindAgent(core: Core, project: string, choices: AgentChoices): Promise<AgentWork | undefined> {
  const { agent, executor, policy, model, environment } = choices;
  if (agent === undefined) {
    if (executor ?? policy ?? model) {
      const hint = 'They govern the agent alone: a local action runs as its plugin does.';
      throw new SalError('invalid_input', '--executor, --policy and --model need --agent.', hint);
    }
    return undefined;
  }
  const settings = core.settings.requireValid();
  routeNamed(settings.agents, agent);
  const plan = validate(
    planSchema,
    { agent, executor, policy, model, steps: [{ instruction: 'The job file' }] },
    'drain',
  );
  const scope = resolveScope(plan, settings);
  await proveScope(core, plan, scope, project);
  return { ...scope, plan, environment: definingEnvironment(environment) } as AgentWork;
}

export function requireScope(core: Core, work: AgentWork): void {
  core.readiness.require();
  const changes = scopeChanges(work, work.plan, core.settings.current);
  if (changes.length > 0) {
    throw Halt.for('scope_changed', describeScopeChanges(changes));
  }
}
