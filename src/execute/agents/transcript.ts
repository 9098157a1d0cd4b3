import type { ContentChunk, SessionUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk';
import { printable } from '../../base/printable.js';
import type { AgentHost, LogStream } from './host.js';
import { Prose } from './prose.js';

const rememberedCalls = 256;
const rememberedLength = 32 * 1024 ** 2;
const replyLength = 1024 ** 2;
const noteLength = 300;

/**
 * Writes an agent's messages to the log, with one line for each tool call, and the rest to the raw log. It remembers the
 * calls that are under way, and the last words.
 */
export class Transcript {
  /** Whether the agent has said and done nothing since it was refused a permission. */
  endsInRefusal = false;
  readonly #log: LogStream;
  readonly #details: LogStream;
  readonly #messages: Prose;
  readonly #thoughts: Prose;
  readonly #calls = new Map<string, { call: ToolCallUpdate; length: number }>();
  #callsLength = 0;
  #reply = '';
  #messageId: string | undefined;
  #isReplyOver = false;

  constructor(private readonly host: Pick<AgentHost, 'openLog' | 'secrets'>) {
    this.#log = host.openLog('transcript');
    this.#details = host.openLog('raw');
    this.#messages = new Prose(this.#log, host.secrets.masker(), '  ');
    this.#thoughts = new Prose(this.#details, host.secrets.masker(), '  thought: ');
  }

  /** What the agent said last in this turn, without what it said before an earlier tool call. */
  get reply(): string {
    return this.#isReplyOver ? '' : this.#reply;
  }

  /** The same, or else what it said before its last tool call. */
  get lastWords(): string {
    return this.#reply;
  }

  beginTurn(): void {
    this.#reply = '';
    this.endsInRefusal = false;
  }

  endTurn(): void {
    for (const { call } of this.#calls.values()) {
      this.#endCall(call, 'unfinished');
    }
    this.endLine();
  }

  add(update: SessionUpdate): void {
    if (update.sessionUpdate === 'agent_message_chunk') {
      this.#say(update);
    } else if (update.sessionUpdate === 'agent_thought_chunk' && update.content.type === 'text') {
      this.#thoughts.write(update.content.text);
    } else if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update') {
      this.#noteCall(update);
    } else if (update.sessionUpdate === 'plan') {
      this.#detail(`plan: ${update.entries.map(({ content, status }) => `${content} (${status})`).join('; ')}`);
    }
  }

  /** A request for permission may leave out whatever the announcement of its tool call has said. */
  complete(update: ToolCallUpdate): ToolCallUpdate {
    const given = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
    return { ...this.#calls.get(update.toolCallId)?.call, ...Object.fromEntries(given), toolCallId: update.toolCallId };
  }

  note(line: string, outcome = ''): void {
    const masked = this.host.secrets.mask(line);
    const cut = masked.length > noteLength ? `${masked.slice(0, noteLength).toWellFormed()}…` : masked;
    this.endLine();
    this.#log.write(Buffer.from(`[agent] ${printable(cut)}${outcome && ` (${outcome})`}\n`));
  }

  /** For a file or a terminal that was served. As part of a tool call, it has that call's line. */
  noteService(line: string): void {
    this.#calls.size > 0 ? this.#detail(line) : this.note(line);
  }

  endLine(): void {
    this.#thoughts.endLine();
    this.#messages.endLine();
  }

  close(): void {
    this.endLine();
    this.#log.end();
    this.#details.end();
  }

  #say({ content, messageId }: ContentChunk): void {
    const text = content.type === 'text' ? content.text : '';
    if (text === '') {
      return;
    }
    if (messageId && messageId !== this.#messageId) {
      // Codex gives its model's messages an id, and its own warnings none.
      this.#isReplyOver ||= this.#messageId === undefined;
      this.#reply += this.#reply && '\n\n';
      this.endLine();
    }
    this.#messageId = messageId ?? undefined;
    this.#reply = `${this.reply}${text}`.slice(-replyLength);
    this.#isReplyOver = false;
    this.endsInRefusal = false;
    this.#thoughts.endLine();
    this.#messages.write(text);
  }

  #detail(what: string | object): void {
    // Each string is masked by itself, because a secret that is escaped once more would not be found.
    const mask = (_key: string, value: unknown) => (typeof value === 'string' ? this.host.secrets.mask(value) : value);
    this.endLine();
    this.#details.write(
      Buffer.from(
        `[agent] ${printable(typeof what === 'string' ? this.host.secrets.mask(what) : JSON.stringify(what, mask))}\n`,
      ),
    );
  }

  #noteCall(update: ToolCallUpdate): void {
    const isNew = !this.#calls.has(update.toolCallId);
    const call = this.complete(update);
    // An update that names no tool is a late word on a call that has had its line.
    if (isNew && call.title === undefined) {
      this.#detail(call);
      return;
    }
    this.#isReplyOver ||= isNew;
    this.endsInRefusal &&= !isNew;
    if (call.status === 'completed' || call.status === 'failed') {
      this.#endCall(call, call.status);
    } else {
      this.#remember(call);
    }
  }

  #endCall(call: ToolCallUpdate, outcome: string): void {
    this.#forget(call.toolCallId);
    this.note(`${call.kind ?? 'tool'}: ${call.title ?? call.toolCallId}`, outcome);
    this.#detail(call);
  }

  #remember(call: ToolCallUpdate): void {
    const { length } = JSON.stringify(call);
    this.#forget(call.toolCallId);
    this.#calls.set(call.toolCallId, { call, length });
    this.#callsLength += length;
    for (const oldest of this.#calls.values()) {
      if (this.#calls.size <= rememberedCalls && this.#callsLength <= rememberedLength) {
        return;
      }
      this.#endCall(oldest.call, 'unfinished');
    }
  }

  #forget(toolCallId: string): void {
    this.#callsLength -= this.#calls.get(toolCallId)?.length ?? 0;
    this.#calls.delete(toolCallId);
  }
}
