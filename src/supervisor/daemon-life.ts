import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { type ErrorRecord, messageOf } from '../base/errors.js';
import { packageRoot } from '../base/installation.js';
import type { StatePaths } from '../base/state-paths.js';
import type { LaunchReport } from '../executors/launcher.js';
import { identityOf, type KnownProcess } from '../executors/process-table.js';
import { sweep } from '../executors/sweep.js';
import type { DaemonMessage, SupervisorMessage } from '../protocol/supervision.js';
import { HangWatch, processorTimeOf, tickMs } from './hang-watch.js';
import { launch } from './launch.js';

/** One daemon process, from its start until all that it started is dead. */
export class DaemonLife {
  readonly #child: ChildProcess;
  readonly #groups = new Map<number, KnownProcess>();
  readonly #watch = new HangWatch();
  #workerId: string | undefined;
  #hang: string | undefined;
  readonly process: KnownProcess | undefined;
  hasListened = false;
  unreadyReason: string | undefined;
  /** Why the daemon would not start. Starting it again would not help. */
  refusal: ErrorRecord | undefined;
  /** Whether it was asked to stop, by us or by a client. */
  isStopping = false;

  constructor(
    paths: StatePaths,
    subtree: string | undefined,
    log: (text: string) => void,
    onMessage: (message: DaemonMessage) => void,
  ) {
    // In a session of its own, so that Ctrl-C at a terminal reaches the supervisor alone.
    this.#child = fork(join(packageRoot, 'dist/daemon/main.js'), [paths.state], {
      cwd: '/',
      detached: true,
      env: {
        ...process.env,
        NOTIFY_SOCKET: undefined,
        WATCHDOG_PID: undefined,
        WATCHDOG_USEC: undefined,
        SAL_CGROUP: subtree,
      },
      execArgv: [],
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    const { pid } = this.#child;
    this.process = pid === undefined ? undefined : { pid, identity: identityOf(pid) };
    this.#child.stderr?.setEncoding('utf8').on('data', log);
    this.#child.on('message', (message: DaemonMessage) => {
      this.#note(message);
      onMessage(message);
    });
  }

  stop(now: boolean): void {
    this.isStopping = true;
    this.#send({ type: 'stop', now });
    // A daemon that is starting may be deaf, and has nothing to wind down.
    if (!this.hasListened && now) {
      this.kill();
    }
  }

  kill(): void {
    this.#child.kill('SIGKILL');
  }

  /** Returns how the daemon ended. */
  async ended(): Promise<string> {
    const watchdog = setInterval(() => this.#tick(), tickMs);
    const ending = await once(this.#child, 'close').then(
      ([code, signal]) => (signal ? `was ended by ${signal}` : `exited with ${code}`),
      (error) => `could not be started: ${messageOf(error)}`,
    );
    clearInterval(watchdog);
    if (this.#workerId && this.process) {
      // The daemon's own group holds the programs that it runs for itself, such as git.
      const leaders = [this.process, ...this.#groups.values()];
      await sweep({ marker: `SAL_WORKER_ID=${this.#workerId}`, leaders, leadersAreFresh: true, graceMs: 500 });
    }
    return this.#hang ? `${this.#hang}, and was killed` : ending;
  }

  #note(message: DaemonMessage): void {
    this.#watch.heard();
    if (message.type === 'worker') {
      this.#workerId = message.workerId;
    } else if (message.type === 'listening') {
      this.hasListened = true;
    } else if (message.type === 'unready') {
      this.unreadyReason = message.reason;
    } else if (message.type === 'refused') {
      this.refusal = message.error;
    } else if (message.type === 'stopping') {
      this.isStopping = true;
    } else if (message.type === 'launch') {
      launch(message, (report) => this.#relay(report));
    } else if (message.type === 'group' && message.isRunning) {
      this.#groups.set(message.leader.pid, message.leader);
    } else if (message.type === 'group') {
      this.#groups.delete(message.leader.pid);
    }
  }

  /** The group is noted at once, because the daemon may die before it hears of it. */
  #relay(report: LaunchReport): void {
    this.#send(report);
    if (report.type === 'launched') {
      this.#groups.set(report.pid, { pid: report.pid, identity: identityOf(report.pid) });
    }
  }

  #tick(): void {
    if (this.hasListened) {
      this.#hang ??= this.#watch.tickServing();
      this.#send({ type: 'ping' });
    } else if (this.process) {
      this.#hang ??= this.#watch.tickStarting(processorTimeOf(this.process.pid));
    }
    if (this.#hang) {
      this.kill();
    }
  }

  #send(message: SupervisorMessage): void {
    if (this.#child.connected) {
      this.#child.send(message, () => {});
    }
  }
}
