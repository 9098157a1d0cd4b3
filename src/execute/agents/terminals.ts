import type { TerminalExitStatus, TerminalOutputResponse } from '@agentclientprotocol/sdk';
import { newId } from '../../base/ids.js';
import { runProcess } from '../../executors/run-process.js';
import { requireNoSurvivors } from './failure.js';
import type { AgentHost, LaunchSpec, LogStream } from './host.js';

const mostTerminals = 256;
const mostOutputBytes = 256 * 1024;
/** About what the system lets a program be given. A terminal keeps its command until it is released. */
const longestCommand = 1024 * 1024;

export interface TerminalSpec extends LaunchSpec {
  outputByteLimit?: number | null;
}

class Terminal {
  readonly abort = new AbortController();
  readonly ended = withResolver<TerminalExitStatus>();
  #status: TerminalExitStatus | undefined;
  #output = Buffer.alloc(0);
  #isTruncated = false;

  constructor(readonly spec: TerminalSpec) {}

  append(bytes: Buffer): void {
    const all = Buffer.concat([this.#output, bytes]);
    let start = Math.max(0, all.length - Math.min(this.spec.outputByteLimit ?? mostOutputBytes, mostOutputBytes));
    this.#isTruncated ||= start > 0;
    // ACP asks for the cut to fall between two characters.
    while (start > 0 && (all[start] ?? 0) >> 6 === 0b10) {
      start++;
    }
    this.#output = all.subarray(start);
  }

  end(status: TerminalExitStatus): void {
    this.#status = status;
    this.ended.resolve(status);
  }

  read(): TerminalOutputResponse {
    return { output: this.#output.toString(), truncated: this.#isTruncated, exitStatus: this.#status };
  }
}

function withResolver<T>() {
  let resolve: (value: T) => void = () => {};
  const promise = new Promise<T>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

/** The commands that an agent has its client run. Those past the host's concurrency wait their turn. */
export class Terminals {
  readonly #byId = new Map<string, Terminal>();
  readonly #queued = new Set<Terminal>();
  readonly #running = new Set<Terminal>();

  constructor(
    private readonly host: AgentHost,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  create(spec: TerminalSpec): string {
    if (this.#byId.size >= mostTerminals) {
      throw new Error(`${mostTerminals} terminals are open. Release some.`);
    }
    if (JSON.stringify(spec).length > longestCommand) {
      throw new Error(`A command and its variables may be at most ${longestCommand} characters.`);
    }
    const id = newId('term');
    const terminal = new Terminal(spec);
    this.#byId.set(id, terminal);
    this.#queued.add(terminal);
    this.#startQueued();
    return id;
  }

  read(id: string): TerminalOutputResponse {
    return this.#get(id).read();
  }

  waitForExit(id: string): Promise<TerminalExitStatus> {
    return this.#get(id).ended.promise;
  }

  kill(id: string): Promise<unknown> {
    return this.#kill(this.#get(id));
  }

  async release(id: string): Promise<void> {
    await this.kill(id);
    this.#byId.delete(id);
  }

  async killAll(): Promise<void> {
    await Promise.all([...this.#queued, ...this.#running].map((terminal) => this.#kill(terminal)));
  }

  #get(id: string): Terminal {
    const terminal = this.#byId.get(id);
    if (!terminal) {
      throw new Error(`There is no terminal ${id}.`);
    }
    return terminal;
  }

  #kill(terminal: Terminal): Promise<unknown> {
    if (this.#queued.delete(terminal)) {
      terminal.end({ signal: 'SIGTERM' });
    }
    terminal.abort.abort();
    return terminal.ended.promise;
  }

  #startQueued(): void {
    for (const terminal of [...this.#queued].slice(0, this.host.concurrency - this.#running.size)) {
      this.#queued.delete(terminal);
      this.#running.add(terminal);
      const log = this.host.openLog('raw');
      void this.#run(terminal, log)
        .catch((error) => {
          this.onFailure(error);
          return { signal: 'SIGTERM' };
        })
        .then((status) => {
          log.end();
          this.#running.delete(terminal);
          terminal.end(status);
          this.#startQueued();
        });
    }
  }

  async #run(terminal: Terminal, log: LogStream): Promise<TerminalExitStatus> {
    const { host } = this;
    host.beforeTool?.();
    const onOutput = (bytes: Buffer) => {
      log.write(bytes);
      terminal.append(bytes);
    };
    const exit = await runProcess(host.launch(terminal.spec), {
      pipes: host.pipes,
      killGraceMs: host.killGraceMs,
      signal: terminal.abort.signal,
      onOutput,
      onStart: (leader) => host.processStarted?.(leader),
      onGone: (leader) => host.processEnded?.(leader),
    });
    requireNoSurvivors(exit.survivors);
    if (exit.launchError) {
      onOutput(Buffer.from(`The command ${exit.launchError}.\n`));
    }
    return { exitCode: exit.launchError ? 127 : exit.code, signal: exit.signal };
  }
}
