import { SalError } from '../../base/errors.js';
import { formatCount, formatDuration } from '../../base/quantities.js';
import { commandText } from '../../base/shell-words.js';
import { Stopwatch } from '../../base/stopwatch.js';
import { recordRunEvent } from '../../core/events.js';
import { type Role, readRole } from '../../drafts/roles.js';
import type { AgentPolicy, NamedRoute } from '../../protocol/agent-settings.js';
import type { Step } from '../../protocol/plan.js';
import { addedInstructions } from '../../runs/added-instructions.js';
import { verificationsSpent } from '../../runs/allowance.js';
import { attemptsOf } from '../../runs/attempts.js';
import { Halt } from '../../runs/halt.js';
import { describeAction } from '../../runs/life/messages.js';
import { atLimit, completed, type Outcome, type Trouble, trouble } from '../../runs/life/outcomes.js';
import { receiptsOf } from '../../runs/receipts.js';
import { lastTurn } from '../../runs/turns.js';
import { type Conversation, converse, type EarlierSession } from '../agents/conversation.js';
import { AgentFailure } from '../agents/failure.js';
import type { Rules } from '../agents/policy.js';
import { carryOnPrompt, type History, repairPrompt, stepPrompt } from '../agents/prompts.js';
import { rolePatterns } from '../agents/role-tools.js';
import { type FailedCheck, runChecks } from '../checks.js';
import { launchOf } from '../commands.js';
import type { LiveAttempt } from '../live-attempt.js';
import type { Run } from '../run.js';
import { Approver } from './approver.js';
import { describeFailure, type Employer, hostOf } from './employer.js';
import { AgentPermits } from './permits.js';
import { afterRefusal, knownQuota } from './quota.js';
import { writeReport } from './report.js';
import { runPayer } from './run-payer.js';
import { requireRoomForTurn, takeTurn } from './turn.js';

const defaultMaxTurns = 3;

/** Has the plan's agent take turns at a step until its checks pass. */
export async function performAgentStep(attempt: LiveAttempt, step: Step): Promise<Outcome> {
  const { run } = attempt;
  run.requireGrant();
  requireRoomForTurn(runPayer(attempt), run.core.clock.now());
  const { agent, policy } = run.binding;
  if (!agent || !policy) {
    throw new Error('An agent step was bound without its route and policy.');
  }
  const route = { ...agent, model: step.model ?? run.plan.model ?? agent.model };
  const role = await roleOf(run, step);
  try {
    return knownQuota(run, route) ?? (await new AgentStep(attempt, step, { route, policy, role }).perform());
  } catch (error) {
    if (error instanceof AgentFailure) {
      const failure = trouble(error.reason, `Step "${step.key}": ${describeFailure(run, route, error)}`);
      return error.reason === 'agent_quota' ? afterRefusal(run, route, failure, error.resetsAt) : failure;
    }
    throw error;
  }
}

interface Terms {
  /** With the step's model. */
  route: NamedRoute;
  policy: AgentPolicy;
  role?: Role;
}

class AgentStep {
  readonly #run: Run;
  readonly #employer: Employer;
  readonly #role: Role | undefined;
  readonly #rules: Rules;
  readonly #permits: AgentPermits;
  readonly #timeout = new AbortController();
  /** Counts the agent's own time towards the step's `timeout_ms`. A check has a timeout of its own. */
  readonly #stopwatch: Stopwatch;

  constructor(
    private readonly attempt: LiveAttempt,
    private readonly step: Step,
    { route, policy, role }: Terms,
  ) {
    const { allow, plan } = attempt.run.binding;
    this.#run = attempt.run;
    this.#role = role;
    this.#stopwatch = new Stopwatch(step.timeout_ms, () => {
      const message = `Step "${step.key}" timed out after ${formatDuration(step.timeout_ms ?? 0)}.`;
      this.#timeout.abort(Halt.for('timeout', message));
    });
    const checks = plan.acceptance.map(({ command }) => commandText(command));
    this.#rules = { policy, allow, checks, role: role && rolePatterns(role), root: attempt.run.root.path };
    this.#employer = this.#employ(route);
    this.#permits = new AgentPermits(this.#employer);
  }

  async perform(): Promise<Outcome> {
    const { root } = this.#run;
    const startedAt = Date.now();
    try {
      const history = await this.#history();
      const earlier = this.#earlierSession();
      return await converse(
        hostOf(this.#employer, this.#permits),
        (conversation) => this.#takeTurns(conversation, history, startedAt),
        earlier,
      );
    } finally {
      this.#stopwatch.pause();
      // The agent was alive until now, so the result that its checks saw may not be the last word.
      root.willChange(startedAt);
    }
  }

  /** Compaction starts each attempt afresh, unless all that stopped the last one was a quota. */
  #earlierSession(): EarlierSession | undefined {
    const { core, occurrence, binding } = this.#run;
    const last = lastTurn(core, occurrence.task_id);
    const stoppedFor = attemptsOf(core, occurrence.id).find(({ id }) => id === last?.attempt_id)?.reason;
    return last && (!binding.compact || stoppedFor === 'agent_quota')
      ? { id: last.agent_session, costUsd: last.session_cost_usd, defaultModel: last.default_model }
      : undefined;
  }

  async #takeTurns(conversation: Conversation, history: History | undefined, startedAt: number): Promise<Outcome> {
    const { plan, log, root } = this.#run;
    const { checks, max_turns = defaultMaxTurns } = this.step;
    const ownChecks = plan.acceptance.filter((check) => checks.includes(check.key));
    // A later step's model too, so that nothing is spent on a plan that can't be finished.
    for (const { instruction, model = plan.model } of plan.steps) {
      if (instruction !== undefined && model !== undefined) {
        conversation.models.require(model);
      }
    }
    let prompt = this.#firstPrompt(conversation.isResumed ? undefined : history);
    for (let turn = 1; ; turn++) {
      log.append(`[sal] turn ${turn} of at most ${max_turns}\n`);
      root.willChange(startedAt);
      this.#stopwatch.resume();
      const end = await takeTurn(this.#employer, conversation, prompt);
      this.#stopwatch.pause();
      const lacksReport = plan.report !== undefined && !end.hasAnswered;
      const cutShort = end.cutShort ?? (lacksReport ? 'the lack of an answer for the report' : undefined);
      if (cutShort && turn < max_turns) {
        // Checks that passed before the agent began would pass on half of its work too.
        log.append(`[sal] the turn was cut short by ${cutShort}\n`);
        prompt = carryOnPrompt(cutShort, this.#permits.refusals);
        continue;
      }
      if (plan.report !== undefined && !lacksReport) {
        await writeReport(this.#run, plan.report, end.reply);
      }
      const failures = ownChecks.length > 0 ? await runChecks(this.attempt, ownChecks) : [];
      const hasCheckedWork = ownChecks.length > 0 && Boolean(root.result?.changed) && plan.report === undefined;
      if (failures.length === 0 && (!cutShort || hasCheckedWork)) {
        return completed;
      }
      if (turn >= max_turns) {
        return this.#outOfTurns(turn, failures, cutShort);
      }
      // A turn that could not be checked would be paid for in vain.
      const { limits, charges } = this.#run.allowance();
      const spent = verificationsSpent(limits, charges);
      if (spent) {
        return atLimit(spent);
      }
      prompt = repairPrompt(failures, this.#permits.refusals);
      this.#permits.forgetRefusals();
    }
  }

  #outOfTurns(turns: number, failures: FailedCheck[], cutShort?: string): Trouble {
    const { lastRefusal } = this.#permits;
    const sentences = [
      `After ${formatCount(turns, 'turn')} of step "${this.step.key}":`,
      ...failures.map(({ message }) => message),
      cutShort && `The last turn was cut short by ${cutShort}.`,
      lastRefusal && `A request of the agent's was ${lastRefusal}`,
    ];
    return trouble(failures.length > 0 ? 'check_failed' : 'agent_unfinished', sentences.filter(Boolean).join(' '));
  }

  #firstPrompt(history?: History): string {
    const { core, occurrence, plan } = this.#run;
    return stepPrompt({
      plan,
      step: this.step,
      rules: this.#rules,
      roleBody: this.#role?.body,
      history,
      reply: this.#run.binding.reply,
      isCommitted: this.#run.binding.connector?.builtin !== undefined,
      setbacks: this.#setbacks(),
      addedInstructions: addedInstructions(core, occurrence.task_id),
    });
  }

  #setbacks(): string[] {
    const { core, occurrence } = this.#run;
    const previous = attemptsOf(core, occurrence.id).at(-2);
    if (!previous || previous.state === 'completed') {
      return [];
    }
    const receipts = receiptsOf(core, occurrence.task_id).filter(({ attempt_id }) => attempt_id === previous.id);
    const latest = new Map(receipts.map(({ check_key, message }) => [check_key, message]));
    const stop = `The attempt at ${describeAction(previous)} stopped: ${previous.reason}.`;
    return [stop, ...[...latest.values()].filter((message) => message !== null)];
  }

  /** With compaction it holds none of the agent's words, so the same work always gives the same summary. */
  async #history(): Promise<History | undefined> {
    const { core, occurrence, plan, binding, root } = this.#run;
    const isFirstWork = attemptsOf(core, occurrence.id).filter(({ kind }) => kind === 'step').length === 1;
    if (isFirstWork) {
      return undefined;
    }
    const index = plan.steps.findIndex(({ key }) => key === this.step.key);
    const replyTo = ({ key }: Step) => (binding.compact ? null : lastTurn(core, occurrence.task_id, key)?.reply);
    const steps = plan.steps.slice(0, index).map((step) => ({ step, reply: replyTo(step) }));
    return { steps, result: await root.freeze() };
  }

  #employ(route: NamedRoute): Employer {
    const { attempt } = this;
    const { core, occurrence, root, secrets, log } = this.#run;
    return {
      core,
      route,
      rules: this.#rules,
      secrets,
      log,
      payer: runPayer(attempt),
      approver: new Approver(attempt, [attempt.stopwatch, this.#stopwatch]),
      root: root.path,
      signal: AbortSignal.any([attempt.signal, this.#timeout.signal]),
      concurrency: this.#run.allowance().limits.concurrency,
      launch: (spec) => launchOf(attempt, spec),
      requireGrant: () => this.#run.requireGrant(),
      recordEvent: (type, data) => recordRunEvent(core, type, occurrence, { attempt_id: attempt.id, ...data }),
      processStarted: (leader) => attempt.processStarted(leader),
      processEnded: (leader) => attempt.processEnded(leader),
    };
  }
}

async function roleOf({ core, binding }: Run, { role }: Step): Promise<Role | undefined> {
  try {
    return role === undefined ? undefined : await readRole(core, binding.workspace, role);
  } catch (error) {
    throw Halt.for('role_unreadable', SalError.from(error).message);
  }
}
