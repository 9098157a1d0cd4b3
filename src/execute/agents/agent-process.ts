import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { finished } from 'node:stream/promises';
import { setTimeout as delay } from 'node:timers/promises';
import type { AnyMessage, Stream } from '@agentclientprotocol/sdk';
import { messageOf } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import { LineSplitter } from '../../base/lines.js';
import { describeExit, type Exit, type Launch, superviseChild } from '../../executors/run-process.js';
import { startProcess } from '../../executors/start-process.js';
import { AgentFailure, loginFailure, speaksOfLogin } from './failure.js';
import type { AgentHost, LogStream } from './host.js';
import { UnansweredRequests } from './unanswered.js';

const messageBytes = 16 * 1024 ** 2;
/** The most that is held of answers which the agent has not read, and likewise of requests that await theirs. */
const backlogBytes = 4 * messageBytes;
const mostUnreadAnswers = 2048;
const strayLineLength = 8192;
/** Some agents print a banner or a stray log line, and then speak ACP all the same. */
const strayLinesInARow = 20;
const bannerMs = 5000;
const drainMs = 1000;
/** How a shell, `env` and the sandbox say that a program can't be run or found. */
const notStartedCodes = [126, 127];

export interface ProcessEvents {
  onMessage(): void;
  onFailure(failure: AgentFailure): void;
}

/** An agent's process, as a stream of messages. It names the ways in which that goes wrong. */
export class AgentProcess {
  readonly stream: Stream;
  /** The names in its environment. */
  readonly variables: string[];
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #stop = new AbortController();
  readonly #exit: Promise<Exit>;
  readonly #errorLog: LogStream;
  readonly #strayLog: LogStream;
  readonly #unanswered = new UnansweredRequests();
  #unreadAnswers = 0;
  #hasViolated = false;
  #stray: string[] = [];
  #hasSpoken = false;
  #bannerTimer: NodeJS.Timeout | undefined;
  #lastErrors = '';
  /** How much of that has come since the agent last got on with its work. */
  #freshErrors = 0;

  constructor(
    host: AgentHost,
    private readonly events: ProcessEvents,
  ) {
    const { command, secrets } = host.route;
    const launch = host.launch({ command, cwd: '.', env: host.route.env, secrets });
    this.variables = Object.keys(launch.env);
    this.#errorLog = host.openLog('raw');
    this.#strayLog = host.openLog('raw');
    const commandId = newId('cmd');
    this.#child = start({ ...launch, env: { ...launch.env, SAL_COMMAND_ID: commandId } });
    this.#child.stdin.on('error', () => {});
    this.#child.stderr.on('data', (bytes: Buffer) => {
      this.#errorLog.write(bytes);
      this.#lastErrors = `${this.#lastErrors}${bytes}`.slice(-8192);
      this.#freshErrors += bytes.length;
    });
    this.stream = { readable: this.#incoming(), writable: new WritableStream({ write: (sent) => this.#send(sent) }) };
    this.#exit = superviseChild(this.#child, launch, `SAL_COMMAND_ID=${commandId}`, {
      signal: this.#stop.signal,
      killGraceMs: host.killGraceMs,
      onStart: (leader) => host.processStarted?.(leader),
      onGone: (leader) => host.processEnded?.(leader),
    }).then((exit) => this.#exited(exit));
  }

  /** Set while the last thing that the agent printed is not ACP. */
  get strayOutput(): AgentFailure | undefined {
    return this.#stray.length === 0
      ? undefined
      : new AgentFailure('agent_protocol', 'The agent printed something that is not ACP. `sal logs --raw` shows it.');
  }

  /** The last line about an error that the agent has printed since `forgetErrors`. */
  get printedError(): string {
    const fresh = this.#freshErrors > 0 ? this.#lastErrors.slice(-this.#freshErrors) : '';
    return fresh.split('\n').findLast((line) => /error/i.test(line)) ?? '';
  }

  forgetErrors(): void {
    this.#freshErrors = 0;
  }

  /** Ends the agent and all that it started. Returns the pids that survive. */
  async end(): Promise<number[]> {
    this.#child.stdin.end();
    this.#stop.abort();
    return (await this.#exit).survivors;
  }

  #incoming(): ReadableStream<AnyMessage> {
    let isOpen = true;
    return new ReadableStream({
      start: (controller) => {
        const tooLong = () => this.#violation(`sent a message of more than ${messageBytes} bytes`);
        const receive = (line: string) => {
          const message = isOpen && !this.#hasViolated ? this.#parse(line) : undefined;
          if (message) {
            this.#noteRequest(message, line.length);
            controller.enqueue(message);
            // The SDK takes one message a turn, which is slower than an agent can print them.
            if ((controller.desiredSize ?? 0) <= 0) {
              this.#child.stdout.pause();
            }
          }
        };
        const lines = new LineSplitter(messageBytes, receive, tooLong);
        this.#child.stdout
          .on('data', (bytes) => this.#hasViolated || lines.push(bytes))
          .on('end', () => lines.push(Buffer.from('\n')));
      },
      pull: () => void this.#child.stdout.resume(),
      cancel: () => {
        isOpen = false;
        this.#child.stdout.resume();
      },
    });
  }

  #noteRequest(message: AnyMessage, bytes: number): void {
    this.#unanswered.received(message, bytes);
    if (this.#unanswered.bytes > backlogBytes) {
      this.#violation(`has more than ${backlogBytes} bytes of requests under way`);
    }
  }

  #parse(line: string): AnyMessage | undefined {
    const message = messageIn(line);
    if (message) {
      clearTimeout(this.#bannerTimer);
      this.#hasSpoken = true;
      this.#stray = [];
      this.events.onMessage();
    } else if (this.#stray.length < strayLinesInARow) {
      this.#stray.push(line.slice(0, strayLineLength));
      this.#strayLog.write(Buffer.from(`[sal] not ACP: ${line}\n`));
      if (!this.#hasSpoken) {
        this.#bannerTimer ??= setTimeout(() => this.#giveUpOnStray(), bannerMs);
      }
    } else {
      // On a Mac, ending the agent takes some turns of the event loop, which a flood of lines to parse would hold up.
      this.#hasViolated = true;
      this.#giveUpOnStray();
    }
    return message;
  }

  #giveUpOnStray(): void {
    const failure = this.strayOutput;
    if (failure) {
      this.events.onFailure(this.#loginAskedFor() ?? failure);
    }
  }

  #send(message: AnyMessage): void {
    this.#unanswered.sent(message);
    if (this.#child.stdin.writableLength > backlogBytes || this.#unreadAnswers > mostUnreadAnswers) {
      this.#violation('does not read the answers to its requests');
    } else if (!this.#hasViolated) {
      this.#unreadAnswers++;
      this.#child.stdin.write(Buffer.from(`${JSON.stringify(message)}\n`), () => this.#unreadAnswers--);
    }
  }

  #violation(fault: string): void {
    this.#hasViolated = true;
    this.events.onFailure(new AgentFailure('agent_protocol', `The agent ${fault}.`));
  }

  async #exited(exit: Exit): Promise<Exit> {
    const streams = [this.#child.stdout, this.#child.stderr];
    const drained = Promise.allSettled(streams.map((stream) => finished(stream)));
    await Promise.race([drained, delay(drainMs, undefined, { ref: false })]);
    // An answer that came just before the exit is still on its way through the SDK.
    await delay(0);
    clearTimeout(this.#bannerTimer);
    for (const stream of streams) {
      stream.destroy();
    }
    this.#errorLog.end();
    this.#strayLog.end();
    this.events.onFailure(this.#failureOf(exit));
    return exit;
  }

  #failureOf(exit: Exit): AgentFailure {
    const ending = `The agent ${describeExit(exit)}`;
    if (exit.launchError) {
      return new AgentFailure('agent_not_started', `${ending}.`);
    }
    const said = this.#lastError ? ` It printed: ${this.#lastError}` : '';
    if (!this.#hasSpoken && notStartedCodes.includes(exit.code ?? 0)) {
      return new AgentFailure('agent_not_started', `${ending} as it started.${said}`);
    }
    const crash = new AgentFailure('agent_crashed', `${ending} before it had finished.${said}`);
    return this.#loginAskedFor() ?? this.strayOutput ?? crash;
  }

  /** A stack trace ends with lines that say less than its first. */
  get #lastError(): string {
    const lines = this.#lastErrors.trim().split('\n');
    return lines.slice(-20).findLast((line) => /^\w*error\b/i.test(line)) ?? lines.at(-1) ?? '';
  }

  #loginAskedFor(): AgentFailure | undefined {
    const line = [...this.#stray, this.#lastError].find(speaksOfLogin);
    return line === undefined ? undefined : loginFailure(line);
  }
}

function start(launch: Launch): ChildProcessWithoutNullStreams {
  try {
    const child = startProcess(launch, ['pipe', 'pipe', 'pipe']).on('error', () => {});
    if (!child.stdin) {
      throw new Error('too many files are open');
    }
    return child as ChildProcessWithoutNullStreams;
  } catch (error) {
    throw new AgentFailure('agent_not_started', `The agent could not start: ${messageOf(error)}.`);
  }
}

function messageIn(line: string): AnyMessage | undefined {
  try {
    const value = JSON.parse(line);
    return value.jsonrpc === '2.0' ? value : undefined;
  } catch {
    return undefined;
  }
}
