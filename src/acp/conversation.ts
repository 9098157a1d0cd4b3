import { EventEmitter, once } from 'node:events';
import * as acp from '@agentclientprotocol/sdk';
import { coalesce } from '../base/coalesce.js';
import { messageOf } from '../base/errors.js';
import type { Attendance } from '../client/attendance.js';
import type { Delivered } from '../client/courier.js';
import type { Standing } from '../client/leases.js';
import { tailLog } from '../client/log-tail.js';
import { isUnderWay, readSession, type SessionView } from '../client/session-view.js';
import { PermissionRequests } from './permission-requests.js';
import {
  asPlainText,
  inboxUpdate,
  message,
  outcomeText,
  outputUpdate,
  planUpdate,
  runCall,
  standingText,
} from './updates.js';

const outputShownBytes = 16 * 1024;
const outputEveryMs = 250;

/** One ACP session. It tells the editor of each change in the session that it is on, in a turn or between turns. */
export class Conversation {
  /** A session holds one task, so a second `/run` moves the conversation on to a new one. */
  sessionId: string;
  readonly permissions: PermissionRequests;
  readonly #held: string[];
  readonly #told = new Map<string, string>();
  readonly #refreshes = new EventEmitter();
  readonly #stopped = new AbortController();
  #view: SessionView | undefined;
  #turn = new AbortController();
  #output: Promise<void> | undefined;

  constructor(
    readonly host: Attendance,
    private readonly editor: acp.AgentContext,
    readonly id: string,
  ) {
    this.sessionId = id;
    this.#held = [id];
    this.permissions = new PermissionRequests(host, editor, id, (update) => this.send(update));
  }

  async begin(availableCommands: acp.AvailableCommand[]): Promise<void> {
    this.host.on('changed', this.#onChange).on('standing', this.#onStanding).on('delivered', this.#onDelivery);
    await this.send({ sessionUpdate: 'available_commands_update', availableCommands });
    if (this.host.leases.standing(this.id) === 'watching') {
      await this.say(standingText.watching);
    }
    await this.refresh();
  }

  stop(): void {
    this.host.off('changed', this.#onChange).off('standing', this.#onStanding).off('delivered', this.#onDelivery);
    this.#stopped.abort();
    this.permissions.withdrawAll();
    this.endTurn();
  }

  async close(): Promise<void> {
    this.stop();
    await Promise.all(this.#held.map((sessionId) => this.host.leases.release(sessionId)));
  }

  async moveTo(sessionId: string): Promise<void> {
    await this.host.leases.hold(sessionId);
    this.#held.push(sessionId);
    this.sessionId = sessionId;
    this.#told.clear();
  }

  /** The metadata is on the notification and on its update, because editors differ in which they pass on. */
  send(update: acp.SessionUpdate): Promise<void> {
    const _meta = '_meta' in update ? update._meta : undefined;
    return this.editor.notify(acp.methods.client.session.update, { sessionId: this.id, update, _meta });
  }

  say(text: string): Promise<void> {
    return this.send(message(text));
  }

  beginTurn(): AbortSignal {
    this.endTurn();
    this.#turn = new AbortController();
    return this.#turn.signal;
  }

  endTurn(): void {
    this.#turn.abort();
  }

  /** Returns when the run has stopped and the editor has its last output, or when the turn is cancelled. */
  async untilStopped(signal: AbortSignal): Promise<void> {
    await this.refresh();
    while (this.#view && isUnderWay(this.#view) && !signal.aborted) {
      await once(this.#refreshes, 'done', { signal }).catch(() => {});
    }
  }

  readonly refresh = coalesce(async () => {
    const view = await readSession(this.host.client, this.sessionId);
    await this.#reportRun(view);
    const { items } = view.inbox;
    const isWorthTelling = items.length > 0 || this.#told.has('inbox');
    if (isWorthTelling && this.#isNews('inbox', items)) {
      await this.send(inboxUpdate(view.inbox));
    }
    await this.permissions.askAbout(view);
    this.#view = view;
    this.#refreshes.emit('done');
  });

  async #reportRun({ task, occurrence }: SessionView): Promise<void> {
    if (task && this.#isNews('plan', task.steps)) {
      await this.send(planUpdate(task));
    }
    if (!occurrence) {
      return;
    }
    const call = runCall(occurrence, task);
    if (this.#isNews('call', call.toolCallId)) {
      await this.send({ sessionUpdate: 'tool_call', ...call });
    }
    const isNews = this.#isNews('outcome', [outcomeText(occurrence), call.status]);
    const hasStopped = !isUnderWay({ occurrence, task });
    if (isNews && hasStopped) {
      await this.#followOutput(occurrence.id, 0);
      await this.say(asPlainText(outcomeText(occurrence)));
    } else if (!hasStopped) {
      this.#output ??= this.#followOutput(occurrence.id, outputEveryMs).finally(() => {
        this.#output = undefined;
      });
    }
    if (isNews) {
      await this.send({ sessionUpdate: 'tool_call_update', toolCallId: call.toolCallId, status: call.status });
    }
  }

  /** A lost connection ends it, and the refresh after the next one starts it again. */
  async #followOutput(id: string, everyMs: number): Promise<void> {
    const options = { bytes: outputShownBytes, everyMs, signal: this.#stopped.signal };
    try {
      for await (const { text } of tailLog(this.host.client, id, options)) {
        if (text !== '') {
          await this.send(outputUpdate(id, text));
        }
      }
    } catch (error) {
      process.stderr.write(`The output of ${id} can't be read now: ${messageOf(error)}\n`);
    }
  }

  #isNews(topic: string, value: unknown): boolean {
    const before = this.#told.get(topic);
    this.#told.set(topic, JSON.stringify(value));
    return this.#told.get(topic) !== before;
  }

  /** If the daemon has gone, its return is another change. */
  readonly #onChange = () => void this.refresh().catch(() => {});

  readonly #onStanding = (sessionId: string, standing: Standing) => {
    if (sessionId === this.sessionId) {
      this.say(standingText[standing]).then(this.#onChange, () => {});
    }
  };

  readonly #onDelivery = ({ entry, error }: Delivered) => {
    if (entry.session_id === this.sessionId) {
      const outcome = error ? `was rejected, and is kept as ${entry.id}: ${error.message}` : 'was delivered.';
      this.say(asPlainText(`"${entry.label}" from the outbox ${outcome}`)).catch(() => {});
    }
  };
}
