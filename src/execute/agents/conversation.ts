import { setTimeout as delay, setImmediate as nextTurn } from 'node:timers/promises';
import * as acp from '@agentclientprotocol/sdk';
import { messageOf } from '../../base/errors.js';
import { version } from '../../base/installation.js';
import { formatDuration } from '../../base/quantities.js';
import { Stopwatch } from '../../base/stopwatch.js';
import { AgentProcess } from './agent-process.js';
import { ClientServices } from './client-services.js';
import { AgentFailure, loginByVariables, requireNoSurvivors } from './failure.js';
import type { AgentHost } from './host.js';
import { isModelName, Models } from './models.js';
import { failureOf, ProviderSigns } from './provider-signs.js';
import { Transcript } from './transcript.js';
import { type TurnUsage, UsageMeter } from './usage-meter.js';

const longestSessionId = 4096;

export interface EarlierSession {
  id: string;
  costUsd: number;
  /** The model that it began with, to which it returns if none is asked for. */
  defaultModel: string | null;
}

export interface TurnEnd {
  stopReason: string;
  /** Why the agent did not get to the end of its work, if it didn't. */
  cutShort?: string;
  /** The agent's last message. */
  reply: string;
  /** False if that is empty, or came before a tool call and so only led up to it. */
  hasAnswered: boolean;
  usage: TurnUsage;
}

/**
 * Starts an agent, opens a session, or takes up an earlier one if the agent can, and passes it to `talk`.
 * When this returns, the agent and all that it started are dead. It throws an `AgentFailure` for the agent's faults.
 */
export async function converse<T>(
  host: AgentHost,
  talk: (conversation: Conversation) => Promise<T>,
  earlier?: EarlierSession,
): Promise<T> {
  host.signal.throwIfAborted();
  const conversation = new Conversation(host);
  try {
    await conversation.open(earlier);
    return await talk(conversation);
  } finally {
    await conversation.close();
  }
}

export class Conversation {
  sessionId = '';
  isResumed = false;
  agentInfo: acp.Implementation | null = null;
  models = new Models();
  defaultModel: string | null = null;
  readonly meter: UsageMeter;
  #signs = new ProviderSigns();
  /** Claude offers aliases, such as `default`, and says what one stands for only as it works. */
  #resolvedModel: string | undefined;
  readonly #failure = new AbortController();
  readonly #ended: AbortSignal;
  readonly #transcript: Transcript;
  readonly #services: ClientServices;
  readonly #process: AgentProcess;
  readonly #connection: acp.ClientConnection;
  /** That of the latest turn. What comes before the first is an earlier session being played back. */
  #onUsage: (usage: TurnUsage) => void = () => {};
  #isInTurn = false;
  #unusedLogin: string | undefined;
  #patience: { limitMs: number; stopwatch: Stopwatch } | undefined;

  constructor(private readonly host: AgentHost) {
    const onFailure = (error: unknown) => this.#failure.abort(error);
    const onActivity = () => this.#patience && this.#waitAtMost(this.#patience.limitMs);
    this.#ended = AbortSignal.any([host.signal, this.#failure.signal]);
    this.meter = new UsageMeter(host.route.countCacheReads);
    this.#transcript = new Transcript(host);
    this.#services = new ClientServices(host, this.#transcript, { onAnswer: onActivity, onFailure });
    this.#process = new AgentProcess(host, { onMessage: onActivity, onFailure });
    const app = acp
      .client({ name: 'sal' })
      .onNotification('session/update', ({ params }) => this.#hear(params.update))
      .onNotification('quota/status_update', Object, ({ params }) => this.#signs.noteQuotas(params));
    this.#connection = this.#services.serve(app).connect(this.#process.stream);
  }

  /** The model in use, if the agent has named it. */
  get model(): string | null {
    return this.#resolvedModel ?? this.models.current ?? null;
  }

  async open(earlier?: EarlierSession): Promise<void> {
    const { root: cwd, route } = this.host;
    const { agentCapabilities, agentInfo, authMethods, protocolVersion } = await this.#setUp<acp.InitializeResponse>(
      'initialize',
      {
        protocolVersion: acp.PROTOCOL_VERSION,
        clientInfo: { name: 'sal', version },
        clientCapabilities: { fs: { readTextFile: true, writeTextFile: true }, terminal: true },
      },
    );
    if (protocolVersion !== acp.PROTOCOL_VERSION) {
      const message = `The agent speaks ACP version ${protocolVersion}, and sal version ${acp.PROTOCOL_VERSION}.`;
      throw new AgentFailure('agent_protocol', message);
    }
    this.agentInfo = agentInfo ?? null;
    this.#unusedLogin = loginByVariables(authMethods, this.#process.variables);
    if (!earlier || !(await this.#resume(earlier, agentCapabilities))) {
      const session = await this.#setUp<acp.NewSessionResponse>('session/new', { cwd, mcpServers: [] });
      this.sessionId = session.sessionId;
      this.models = new Models(session);
      this.defaultModel = this.model;
    }
    if (typeof this.sessionId !== 'string' || this.sessionId.length > longestSessionId) {
      throw new AgentFailure('agent_protocol', 'The agent gave its session no usable id.');
    }
    // Before the mode, which an agent may change along with its model.
    await this.#chooseModel(route.model ?? this.models.offered.find((model) => model === this.defaultModel));
    if (route.mode) {
      await this.#setUp('session/set_mode', { sessionId: this.sessionId, modeId: route.mode });
    }
  }

  /** One turn. `onUsage` hears of its use as the agent reports it, even after its end, and may throw to cancel it. */
  async prompt(text: string, onUsage: (usage: TurnUsage) => void = () => {}): Promise<TurnEnd> {
    this.meter.beginTurn();
    this.#onUsage = onUsage;
    this.#ended.throwIfAborted();
    this.#transcript.beginTurn();
    this.#services.beginTurn();
    this.#process.forgetErrors();
    this.#signs = new ProviderSigns();
    this.#isInTurn = true;
    const stopReason = await this.#takeTurn(text).finally(async () => {
      await this.#services.endTurn();
      this.#isInTurn = false;
      this.#transcript.endTurn();
    });
    if (stopReason === 'refusal') {
      throw new AgentFailure('agent_refused', 'The agent refused to do this.');
    }
    if (typeof stopReason !== 'string') {
      throw new AgentFailure('agent_protocol', 'The agent ended its turn with no stop reason.');
    }
    const { lastWords: reply, endsInRefusal } = this.#transcript;
    const hasAnswered = this.#transcript.reply.trim() !== '';
    return { stopReason, cutShort: cutShortBy(stopReason, endsInRefusal), reply, hasAnswered, usage: this.meter.usage };
  }

  async close(): Promise<void> {
    await this.#services.endTurn();
    const survivors = await this.#process.end();
    this.#connection.close();
    this.#transcript.close();
    requireNoSurvivors(survivors);
  }

  async #chooseModel(model?: string): Promise<void> {
    if (model !== undefined && model !== this.models.current) {
      this.models.require(model);
      await this.#setUp(...this.models.choosing(this.sessionId, model));
      this.models.current = model;
    }
  }

  async #resume({ id, costUsd, defaultModel }: EarlierSession, can?: acp.AgentCapabilities): Promise<boolean> {
    const method = can?.sessionCapabilities?.resume ? 'session/resume' : can?.loadSession && 'session/load';
    if (!method) {
      return false;
    }
    try {
      this.meter.sessionCostUsd = costUsd;
      this.models = new Models(await this.#setUp(method, { sessionId: id, cwd: this.host.root, mcpServers: [] }));
      this.defaultModel = defaultModel;
      this.sessionId = id;
      this.isResumed = true;
    } catch (error) {
      this.#ended.throwIfAborted();
      this.meter.sessionCostUsd = 0;
      this.#transcript.note(`could not take up the earlier session: ${messageOf(error)}`);
    }
    return this.isResumed;
  }

  async #takeTurn(text: string): Promise<unknown> {
    const { agent } = this.#connection;
    const { sessionId } = this;
    const params = { sessionId, prompt: [{ type: 'text', text }] };
    // `usage` is not yet a stable part of ACP, so it is read with no trust in its shape.
    type Answer = { stopReason?: unknown; usage?: { totalTokens?: unknown } } | null;
    const answered = agent.request<Answer>('session/prompt' as string, params).then(async (answer) => {
      // The updates that were sent before the answer take longer to get through the SDK.
      await nextTurn();
      this.meter.reportTotal(answer?.usage);
      return answer;
    });
    try {
      const answer = await this.#await(answered, this.host.route.idleTimeoutMs);
      const { reply, endsInRefusal } = this.#transcript;
      const turn = {
        reply,
        printedError: this.#process.printedError,
        hasCalledTools: this.meter.toolCalls > 0,
        hasUsedNothing: answer?.usage?.totalTokens === 0,
      };
      const hidden = answer?.stopReason === 'end_turn' && !endsInRefusal && this.#signs.hiddenFailure(turn);
      if (hidden) {
        throw hidden;
      }
      return answer?.stopReason;
    } catch (error) {
      if (!(error instanceof AgentFailure)) {
        void agent.notify('session/cancel', { sessionId }).catch(() => {});
        const grace = delay(this.host.killGraceMs, undefined, { ref: false });
        await Promise.all([this.#services.endTurn(), Promise.race([answered.catch(() => {}), grace])]);
      }
      throw error;
    }
  }

  async #setUp<Answer>(method: string, params: object): Promise<Answer> {
    try {
      return Object(await this.#await(this.#connection.agent.request(method, params), this.host.route.startTimeoutMs));
    } catch (error) {
      // Only once it is demanded, because a login by key may replace one that a person made.
      const methodId = error instanceof AgentFailure && error.reason === 'agent_login' && this.#unusedLogin;
      if (!methodId) {
        throw error;
      }
      this.#unusedLogin = undefined;
      await this.#setUp('authenticate', { methodId });
      return this.#setUp(method, params);
    }
  }

  /** Waits for an answer, unless the conversation ends or the agent is silent for too long. */
  async #await<T>(answered: Promise<T>, limitMs: number): Promise<T> {
    let onEnd = () => {};
    this.#waitAtMost(limitMs);
    try {
      return await new Promise<T>((resolve, reject) => {
        onEnd = () => reject(this.#ended.reason);
        this.#ended.addEventListener('abort', onEnd);
        // The agent may have told of its quota just before, and that takes longer to get through the SDK.
        answered.then(resolve, (error) => nextTurn().then(() => reject(this.#failureOf(error))));
        this.#ended.throwIfAborted();
      });
    } finally {
      this.#ended.removeEventListener('abort', onEnd);
      this.#patience?.stopwatch.pause();
      this.#patience = undefined;
    }
  }

  #failureOf(error: unknown): AgentFailure {
    return failureOf(error instanceof acp.RequestError ? error : { message: messageOf(error) }, this.#signs.resetsAt);
  }

  #waitAtMost(limitMs: number): void {
    this.#patience?.stopwatch.pause();
    const stopwatch = new Stopwatch(limitMs, () => {
      if (!this.#services.isBusy) {
        const hung = new AgentFailure('agent_hung', `The agent was silent for ${formatDuration(limitMs)}.`);
        const refusal = this.#isInTurn ? this.#signs.refusalIn(this.#process.printedError) : undefined;
        this.#failure.abort(this.#process.strayOutput ?? refusal ?? hung);
      }
    });
    this.#patience = { limitMs, stopwatch };
  }

  #hear(update: acp.SessionUpdate): void {
    this.meter.add(update);
    if (!this.#isInTurn && update.sessionUpdate !== 'usage_update') {
      return;
    }
    this.#signs.noteMeta(update._meta);
    this.#resolvedModel = [update._meta?.['_claude/model']].find(isModelName) ?? this.#resolvedModel;
    if (update.sessionUpdate.startsWith('tool_call') || update.sessionUpdate.startsWith('agent_')) {
      this.#process.forgetErrors();
    }
    try {
      this.#transcript.add(update);
      if (update.sessionUpdate === 'tool_call') {
        this.host.beforeTool?.();
      }
      if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'usage_update') {
        this.#onUsage(this.meter.usage);
      }
    } catch (error) {
      this.#failure.abort(error);
    }
  }
}

/** Claude and Codex drop their whole turn when a permission is refused, and may still call that `end_turn`. */
function cutShortBy(stopReason: string, endsInRefusal: boolean): string | undefined {
  if (endsInRefusal) {
    return 'a refused request';
  }
  return stopReason === 'end_turn' ? undefined : `the stop reason ${JSON.stringify(stopReason.slice(0, 64))}`;
}
