import { setTimeout as delay } from 'node:timers/promises';
import { SalError } from '../base/errors.js';
import type { StatePaths } from '../base/state-paths.js';
import { identityOf } from '../executors/process-table.js';
import type { DaemonMessage } from '../protocol/supervision.js';
import { makeDirectory, writeDurably } from '../storage/durable.js';
import { tryLock } from '../storage/lock.js';
import { DaemonLife } from './daemon-life.js';
import { appendToHostLog } from './host-log.js';
import type { SupervisorStatus } from './status-file.js';

export interface SupervisorHooks {
  /** Gets each line of the host log too. */
  onLog?(text: string): void;
  /** Called each time that a daemon opens its socket. */
  onListening?(): void;
}

const quickDeathMs = 5000;
const quickDeathsInCrashLoop = 8;
const firstBackoffMs = 50;
const longestBackoffMs = 5000;

/** Keeps a daemon running until it is asked to stop. SIGTERM and SIGINT let steps finish; a second one doesn't. */
export async function supervise(paths: StatePaths, hooks: SupervisorHooks = {}): Promise<void> {
  makeDirectory(paths.state);
  if (!tryLock(paths.supervisorLock)) {
    throw new SalError(
      'already_running',
      `A daemon is already supervised in ${paths.state}.`,
      'See `sal daemon status`.',
    );
  }
  await new Supervisor(paths, hooks).run();
}

class Supervisor {
  readonly #self = { pid: process.pid, identity: identityOf(process.pid) };
  readonly #stopRequest = new AbortController();
  #life: DaemonLife | undefined;
  #restarts = 0;

  constructor(
    private readonly paths: StatePaths,
    private readonly hooks: SupervisorHooks,
  ) {
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) {
      process.on(signal, () => this.#requestStop(this.#stopRequest.signal.aborted));
    }
    process.on('SIGQUIT', () => this.#requestStop(true));
  }

  async run(): Promise<void> {
    for (let quickDeaths = 0; !this.#stopRequest.signal.aborted; this.#restarts++) {
      const started = performance.now();
      const life = new DaemonLife(this.paths, this.#log, (message) => this.#hear(message));
      this.#life = life;
      this.#record('starting');
      const ending = `The daemon ${await life.ended()}.`;
      this.#life = undefined;
      if (life.refusal) {
        this.#record('refused', life.refusal.message);
        throw SalError.fromRecord(life.refusal);
      }
      if (life.isStopping) {
        break;
      }
      this.#log(ending);
      quickDeaths = performance.now() - started < quickDeathMs ? quickDeaths + 1 : 0;
      if (quickDeaths >= quickDeathsInCrashLoop) {
        const reason = `${ending} It has died ${quickDeaths} times in a row, and is left stopped for inspection.`;
        this.#record('crash_loop', reason);
        throw new SalError('unreachable', reason, `See ${this.paths.hostLog}.`);
      }
      this.#record('restarting', ending);
      const backoffMs = Math.min(firstBackoffMs * 2 ** quickDeaths, longestBackoffMs);
      await delay(backoffMs, undefined, { signal: this.#stopRequest.signal }).catch(() => {});
    }
    this.#log('Stopped.');
    this.#record('stopped');
  }

  #requestStop(now: boolean): void {
    this.#stopRequest.abort();
    this.#life?.stop(now);
  }

  #hear(message: DaemonMessage): void {
    if (message.type === 'listening') {
      this.#log(`The daemon is listening, with pid ${this.#life?.pid}.`);
      this.#record('running');
      this.hooks.onListening?.();
    } else if (message.type === 'stopping') {
      this.#record('stopping');
    }
  }

  readonly #log = (text: string): void => {
    appendToHostLog(this.paths.hostLog, text);
    this.hooks.onLog?.(text);
  };

  #record(state: SupervisorStatus['state'], reason: string | null = null): void {
    const status: SupervisorStatus = {
      version: 1,
      supervisor: this.#self,
      daemon_pid: this.#life?.pid ?? null,
      state,
      reason,
      restarts: this.#restarts,
      updated_at: Date.now(),
    };
    try {
      writeDurably(this.paths.supervisorStatus, `${JSON.stringify(status)}\n`);
    } catch {
      // The old status stays, and the daemon reports the failure of storage.
    }
  }
}
