import {
  type ClientApp,
  type CreateTerminalRequest,
  type ReadTextFileRequest,
  RequestError,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type WriteTextFileRequest,
} from '@agentclientprotocol/sdk';
import { digestOf } from '../../base/digest.js';
import { codeOf, messageOf } from '../../base/errors.js';
import { shellQuote } from '../../base/shell-words.js';
import type { Operation } from '../../protocol/approvals.js';
import type { AgentHost } from './host.js';
import { operationOf, scriptOf } from './operations.js';
import { isInside, locate, readRootFile, writeRootFile } from './root-files.js';
import { Terminals } from './terminals.js';
import type { Transcript } from './transcript.js';

const mostRequestsAtOnce = 256;
/** Variables that change how a command prints, and not what it does. */
const harmlessVariables = new Set(['CI', 'CLAUDECODE', 'FORCE_COLOR', 'GEMINI_CLI', 'NO_COLOR', 'TERM']);

/** Answers an agent's requests for permissions, files and terminals. It does so only during a turn. */
export class ClientServices {
  readonly #terminals: Terminals;
  readonly #requests = new Set<Promise<unknown>>();
  /** What the agent has leave for and has not yet done, so that asking and then doing is one question. */
  #granted: string[] = [];
  #lastQuestion: Promise<unknown> = Promise.resolve();
  #lastRead: Promise<unknown> = Promise.resolve();
  #turn = new AbortController();

  constructor(
    private readonly host: AgentHost,
    private readonly transcript: Transcript,
    private readonly events: { onAnswer(): void; onFailure(error: unknown): void },
  ) {
    this.#terminals = new Terminals(host, events.onFailure);
    this.#turn.abort();
  }

  /** Whether the agent is waiting for an answer. */
  get isBusy(): boolean {
    return this.#requests.size > 0;
  }

  serve(app: ClientApp): ClientApp {
    const terminals = this.#terminals;
    return app
      .onRequest('session/request_permission', ({ params }) => this.#answer(() => this.#permission(params)))
      .onRequest('fs/read_text_file', ({ params }) => this.#answer(() => this.#read(params)))
      .onRequest('fs/write_text_file', ({ params }) => this.#answer(() => this.#write(params)))
      .onRequest('terminal/create', ({ params }) => this.#answer(() => this.#createTerminal(params)))
      .onRequest('terminal/output', ({ params }) => this.#answer(async () => terminals.read(params.terminalId)))
      .onRequest('terminal/wait_for_exit', ({ params }) => this.#answer(() => terminals.waitForExit(params.terminalId)))
      .onRequest('terminal/kill', ({ params }) => this.#answer(() => terminals.kill(params.terminalId).then(() => {})))
      .onRequest('terminal/release', ({ params }) => this.#answer(() => terminals.release(params.terminalId)));
  }

  beginTurn(): void {
    this.#turn = new AbortController();
  }

  /** When this returns, nothing is being done for the agent, so the root can be checked. */
  async endTurn(): Promise<void> {
    this.#turn.abort();
    this.#granted = [];
    await this.#terminals.killAll();
    await Promise.allSettled(this.#requests);
  }

  async #answer<T>(work: () => Promise<T>): Promise<T> {
    if (this.#requests.size >= mostRequestsAtOnce) {
      throw new RequestError(-32603, 'Too many requests at once.');
    }
    const request = work();
    this.#requests.add(request);
    try {
      return await request;
    } catch (error) {
      throw new RequestError(codeOf(error) === 'ENOENT' ? -32002 : -32603, messageOf(error));
    } finally {
      this.#requests.delete(request);
      this.events.onAnswer();
    }
  }

  async #permission({ toolCall, options }: RequestPermissionRequest): Promise<RequestPermissionResponse> {
    const { signal } = this.#turn;
    const operation = await operationOf(this.host.root, this.transcript.complete(toolCall));
    // "Always" would be leave for operations that nobody has seen, so it is never chosen.
    const allow = options.find(({ kind }) => kind === 'allow_once');
    const isAllowed = allow !== undefined && (await this.#ask(operation));
    if (isAllowed) {
      this.#granted = [...this.#granted, ...grantsOf(operation)].slice(-mostRequestsAtOnce);
    }
    this.transcript.endsInRefusal = !isAllowed;
    const chosen = isAllowed ? allow : options.find(({ kind }) => kind === 'reject_once');
    return {
      outcome:
        chosen && !signal.aborted ? { outcome: 'selected', optionId: chosen.optionId } : { outcome: 'cancelled' },
    };
  }

  async #read({ path, line, limit }: ReadTextFileRequest) {
    const located = await this.#requireInside(path);
    await this.#requireLeave({ kind: 'read', title: located, command: null, paths: [located] });
    const lines = (await this.#readInTurn(located)).split(/(?<=\n)/);
    const start = Math.max(0, (line ?? 1) - 1);
    return { content: lines.slice(start, start + (limit ?? lines.length)).join('') };
  }

  /** One file at a time, or every request under way would hold a whole file before the first answer is seen unread. */
  #readInTurn(located: string): Promise<string> {
    const { signal } = this.#turn;
    const text = this.#lastRead.then(() => {
      signal.throwIfAborted();
      return readRootFile(this.host.root, located);
    });
    this.#lastRead = text.then(
      () => {},
      () => {},
    );
    return text;
  }

  async #write({ path, content }: WriteTextFileRequest): Promise<void> {
    const located = await this.#requireInside(path);
    await this.#requireLeave({ kind: 'edit', title: located, command: null, paths: [located], input: { content } });
    await writeRootFile(this.host.root, located, content);
    this.transcript.noteService(`wrote ${located}`);
  }

  async #createTerminal({ command, args = [], env = [], cwd, outputByteLimit }: CreateTerminalRequest) {
    const located = await this.#requireInside(cwd ?? '.');
    const argv = args.length > 0 ? [command, ...args] : ['/bin/sh', '-c', command];
    const added = env.filter(({ name }) => /^(?!SAL_)[A-Za-z_]\w*$/.test(name));
    const telling = added.filter(({ name }) => !harmlessVariables.has(name));
    const script = [...telling.map(({ name, value }) => `${name}=${shellQuote(value)}`), scriptOf(argv)].join(' ');
    const paths = located === '.' ? [] : [located];
    await this.#requireLeave({ kind: 'execute', title: script, command: script, paths });
    this.transcript.noteService(`$ ${script}`);
    const variables = Object.fromEntries(added.map(({ name, value }) => [name, value]));
    const spec = { command: argv, cwd: located, env: variables, secrets: [], outputByteLimit };
    return { terminalId: this.#terminals.create(spec) };
  }

  async #requireInside(path: string): Promise<string> {
    const located = await locate(this.host.root, path);
    if (!isInside(located)) {
      this.transcript.note(`refused, as it is outside the root: ${path}`);
      throw new Error(`${path} is outside ${this.host.root}.`);
    }
    return located;
  }

  async #requireLeave(operation: Operation): Promise<void> {
    // An agent takes the refusal of a file or a terminal for a tool's error, and goes on.
    this.transcript.endsInRefusal = false;
    const index = this.#granted.indexOf(grantsOf(operation)[0] ?? '');
    if (index !== -1) {
      this.#granted.splice(index, 1);
    }
    if (!(await this.#ask(operation, index !== -1))) {
      const reason = this.host.whyRefused?.();
      throw new Error(`Not permitted: ${operation.kind} ${operation.title}${reason ? `\n${reason}` : ''}`);
    }
  }

  #ask(operation: Operation, isGranted = false): Promise<boolean> {
    const { signal } = this.#turn;
    const answer = this.#lastQuestion
      .then(async () => {
        if (signal.aborted) {
          return false;
        }
        this.host.beforeTool?.();
        this.transcript.endLine();
        return (isGranted || (await this.host.permit(operation, signal))) && !signal.aborted;
      })
      .catch((error) => {
        this.events.onFailure(error);
        return false;
      });
    this.#lastQuestion = answer;
    return answer;
  }
}

/** Digests, because a grant is kept for a whole turn, and a command may be megabytes long. */
function grantsOf({ kind, command, paths }: Operation): string[] {
  return command === null ? paths.map((path) => digestOf([kind, path])) : [digestOf({ command, paths })];
}
