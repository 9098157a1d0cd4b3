import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import type { ErrorRecord } from '../base/errors.js';
import { packageRoot } from '../base/installation.js';
import type { StatePaths } from '../base/state-paths.js';
import type { KnownProcess } from '../executors/process-table.js';
import { sweep } from '../executors/sweep.js';
import type { DaemonMessage, SupervisorMessage } from '../protocol/supervision.js';

const pingEveryMs = 2000;
/** Pings are counted, not timed, so a laptop that slept for hours has missed only one. */
const unansweredPingsWhenHung = 10;

/** One daemon process, from its start until all that it started is dead. */
export class DaemonLife {
  readonly #child: ChildProcess;
  readonly #groups = new Map<number, KnownProcess>();
  #workerId: string | undefined;
  #unansweredPings = 0;
  #isListening = false;
  /** Why the daemon would not start. Starting it again would not help. */
  refusal: ErrorRecord | undefined;
  /** Whether it was asked to stop, by us or by a client. */
  isStopping = false;

  constructor(
    paths: StatePaths,
    private readonly log: (text: string) => void,
    onMessage: (message: DaemonMessage) => void,
  ) {
    // In a session of its own, so that Ctrl-C at a terminal reaches the supervisor alone.
    this.#child = fork(join(packageRoot, 'dist/daemon/main.js'), [paths.state], {
      cwd: '/',
      detached: true,
      execArgv: [],
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    this.#child.stderr?.setEncoding('utf8').on('data', log);
    this.#child.on('message', (message: DaemonMessage) => {
      this.#note(message);
      onMessage(message);
    });
  }

  get pid(): number | null {
    return this.#child.pid ?? null;
  }

  stop(now: boolean): void {
    this.isStopping = true;
    this.#send({ type: 'stop', now });
  }

  /** Returns how the daemon ended. */
  async ended(): Promise<string> {
    const watchdog = setInterval(() => this.#ping(), pingEveryMs);
    const [code, signal] = await once(this.#child, 'close').finally(() => clearInterval(watchdog));
    if (this.#workerId) {
      const leaders = [...this.#groups.values()];
      await sweep({ marker: `SAL_WORKER_ID=${this.#workerId}`, leaders, leadersAreFresh: true, graceMs: 500 });
    }
    return signal ? `was ended by ${signal}` : `exited with ${code}`;
  }

  #note(message: DaemonMessage): void {
    this.#unansweredPings = 0;
    if (message.type === 'worker') {
      this.#workerId = message.workerId;
    } else if (message.type === 'listening') {
      this.#isListening = true;
    } else if (message.type === 'refused') {
      this.refusal = message.error;
    } else if (message.type === 'stopping') {
      this.isStopping = true;
    } else if (message.type === 'group' && message.isRunning) {
      this.#groups.set(message.leader.pid, message.leader);
    } else if (message.type === 'group') {
      this.#groups.delete(message.leader.pid);
    }
  }

  /** A daemon that is still starting may be in a long migration, and is left alone. */
  #ping(): void {
    if (this.#isListening && ++this.#unansweredPings > unansweredPingsWhenHung) {
      this.log('The daemon has stopped answering, and is being replaced.');
      this.#child.kill('SIGKILL');
    }
    this.#send({ type: 'ping' });
  }

  #send(message: SupervisorMessage): void {
    if (this.#child.connected) {
      this.#child.send(message, () => {});
    }
  }
}
