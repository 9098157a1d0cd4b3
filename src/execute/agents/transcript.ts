import type { SessionUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { LogStream } from './host.js';

const rememberedCalls = 256;
const rememberedLength = 32 * 1024 ** 2;
const replyLength = 256 * 1024;

/** Writes what an agent says and does to the log, and remembers its tool calls and its last words. */
export class Transcript {
  /** Whether the agent has said and done nothing since it was refused a permission. */
  endsInRefusal = false;
  readonly #calls = new Map<string, { call: ToolCallUpdate; length: number }>();
  #callsLength = 0;
  #reply = '';
  #isMidLine = false;
  #isReplyOver = false;

  constructor(private readonly log: LogStream) {}

  /** What the agent said last in this turn, without what it said before an earlier tool call. */
  get reply(): string {
    return this.#reply;
  }

  beginTurn(): void {
    this.#reply = '';
    this.endsInRefusal = false;
  }

  add(update: SessionUpdate): void {
    if (update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text') {
      this.#say(update.content.text);
    } else if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update') {
      this.#noteCall(update);
    } else if (update.sessionUpdate === 'plan') {
      this.note(`plan: ${update.entries.map(({ content, status }) => `${content} (${status})`).join('; ')}`);
    }
  }

  /** A request for permission may leave out whatever the announcement of its tool call has said. */
  complete(update: ToolCallUpdate): ToolCallUpdate {
    const given = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
    return { ...this.#calls.get(update.toolCallId)?.call, ...Object.fromEntries(given), toolCallId: update.toolCallId };
  }

  note(line: string): void {
    this.endLine();
    this.log.write(Buffer.from(`[agent] ${line}\n`));
  }

  endLine(): void {
    if (this.#isMidLine) {
      this.log.write(Buffer.from('\n'));
      this.#isMidLine = false;
    }
  }

  close(): void {
    this.endLine();
    this.log.end();
  }

  #say(text: string): void {
    if (text !== '') {
      this.#reply = `${this.#isReplyOver ? '' : this.#reply}${text}`.slice(-replyLength);
      this.#isReplyOver = false;
      this.#isMidLine = !text.endsWith('\n');
      this.endsInRefusal = false;
      this.log.write(Buffer.from(text));
    }
  }

  #noteCall(update: ToolCallUpdate): void {
    const earlier = this.#calls.get(update.toolCallId)?.call;
    const { toolCallId, kind, title, status, ...call } = this.complete(update);
    const isOver = status === 'completed' || status === 'failed';
    if (!earlier || isOver || earlier.title !== title) {
      this.note(`${kind ?? 'tool'}: ${title ?? toolCallId}${isOver ? ` (${status})` : ''}`);
    }
    this.#isReplyOver ||= !earlier;
    this.endsInRefusal &&= earlier !== undefined;
    this.#forget(toolCallId);
    if (!isOver) {
      this.#remember({ ...call, toolCallId, kind, title, status });
    }
  }

  #remember(call: ToolCallUpdate): void {
    const { length } = JSON.stringify(call);
    this.#calls.set(call.toolCallId, { call, length });
    this.#callsLength += length;
    for (const oldest of this.#calls.keys()) {
      if (this.#calls.size <= rememberedCalls && this.#callsLength <= rememberedLength) {
        return;
      }
      this.#forget(oldest);
    }
  }

  #forget(toolCallId: string): void {
    this.#callsLength -= this.#calls.get(toolCallId)?.length ?? 0;
    this.#calls.delete(toolCallId);
  }
}
