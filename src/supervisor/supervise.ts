import { accessSync, constants } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { codeOf, SalError } from '../base/errors.js';
import { printableLines } from '../base/printable.js';
import type { StatePaths } from '../base/state-paths.js';
import { takeSubtree } from '../executors/control-group.js';
import { isAlive } from '../executors/process-table.js';
import type { DaemonMessage } from '../protocol/supervision.js';
import { isStorageFailure, makeDirectory } from '../storage/durable.js';
import { tryLock } from '../storage/lock.js';
import { PinnedFile } from '../storage/pinned-file.js';
import { DaemonLife } from './daemon-life.js';
import { appendToHostLog } from './host-log.js';
import { showStatus, startHeartbeat } from './notify-systemd.js';
import { readSupervisorStatus, type SupervisorStatus, writeSupervisorStatus } from './status-file.js';

export interface SupervisorHooks {
  /** Gets each line of the host log too. */
  onLog?(text: string): void;
  /** Called each time that a daemon opens its socket. */
  onListening?(): void;
}

const quickDeathMs = 5000;
const quickDeathsInCrashLoop = 8;
const firstBackoffMs = 25;
const orphanGraceMs = 5000;
/** How long after its SIGTERM the service manager kills, if it can't be asked to wait. */
const stopLimitMs = Number(process.env.SAL_STOP_SECONDS) * 1000;

/** Keeps a daemon running until it is asked to stop. SIGTERM and SIGINT let steps finish; a second one doesn't. */
export async function supervise(paths: StatePaths, hooks: SupervisorHooks = {}): Promise<void> {
  takeStateDirectory(paths);
  const lock = new PinnedFile(paths.supervisorLock);
  await endOrphan(paths);
  await new Supervisor(paths, hooks, lock).run();
}

function takeStateDirectory({ state, supervisorLock }: StatePaths): void {
  try {
    makeDirectory(state);
    accessSync(state, constants.W_OK);
    if (!tryLock(supervisorLock)) {
      throw new SalError('already_running', `A daemon is already supervised in ${state}.`, 'See `sal daemon status`.');
    }
  } catch (error) {
    if (isStorageFailure(error) || codeOf(error) === 'EACCES') {
      const message = `Can't lock ${state}: ${SalError.from(error).message}.`;
      throw new SalError('not_ready', message, 'Check its permissions and its disk, then start again.');
    }
    throw error;
  }
}

/** A daemon leaves when its supervisor dies. One that is frozen can't, and would hold its lock for ever. */
async function endOrphan(paths: StatePaths): Promise<void> {
  const status = readSupervisorStatus(paths);
  // A live supervisor that doesn't hold our lock belongs to the directory that this one was copied from.
  if (!status?.daemon_pid || isAlive(status.supervisor)) {
    return;
  }
  const daemon = { pid: status.daemon_pid, identity: status.daemon_identity ?? null };
  for (const deadline = performance.now() + orphanGraceMs; isAlive(daemon); await delay(20)) {
    if (performance.now() > deadline) {
      process.kill(daemon.pid, 'SIGKILL');
      return;
    }
  }
}

class Supervisor {
  readonly #stopRequest = new AbortController();
  readonly #subtree = takeSubtree();
  #life: DaemonLife | undefined;
  #restarts = 0;
  #state: SupervisorStatus['state'] = 'starting';

  constructor(
    private readonly paths: StatePaths,
    private readonly hooks: SupervisorHooks,
    /** Once its name leads elsewhere, the log and the status may be another supervisor's, and are left alone. */
    private readonly lock: PinnedFile,
  ) {
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) {
      process.on(signal, () => this.#requestStop(this.#stopRequest.signal.aborted));
    }
    process.on('SIGQUIT', () => this.#requestStop(true));
    startHeartbeat(() => this.#state === 'running' || this.#state === 'not_ready');
  }

  async run(): Promise<void> {
    for (let quickDeaths = 0; !this.#stopRequest.signal.aborted; this.#restarts++) {
      await this.#requireStateDirectory();
      const started = performance.now();
      const life = new DaemonLife(this.paths, this.#subtree, this.#log, (message) => this.#hear(message));
      this.#life = life;
      void this.#record('starting');
      const ending = `The daemon ${await life.ended()}.`;
      this.#life = undefined;
      if (life.refusal) {
        await this.#giveUp('refused', SalError.fromRecord(life.refusal));
      }
      if (life.isStopping) {
        break;
      }
      this.#log(ending);
      quickDeaths = !life.hasListened || performance.now() - started < quickDeathMs ? quickDeaths + 1 : 0;
      if (quickDeaths >= quickDeathsInCrashLoop) {
        const reason = `${ending} It has died ${quickDeaths} times in a row, and is left stopped for inspection.`;
        await this.#giveUp('crash_loop', new SalError('unreachable', reason, `See ${this.paths.hostLog}.`));
      }
      void this.#record('restarting', ending);
      await delay(firstBackoffMs * 2 ** quickDeaths, undefined, { signal: this.#stopRequest.signal }).catch(() => {});
    }
    this.#log('Stopped.');
    await this.#record('stopped');
  }

  /** A daemon would make the directory anew, and begin a ledger that knows no spent key. */
  async #requireStateDirectory(): Promise<void> {
    if (!this.lock.isInPlace) {
      const message = `${this.lock.path} ${this.lock.fate}, so no daemon is started in its place.`;
      const hint = 'Put the directory back, or repair its disk, and start again.';
      await this.#giveUp('refused', new SalError('not_ready', message, hint));
    }
  }

  async #giveUp(state: 'refused' | 'crash_loop', error: SalError): Promise<never> {
    if (state === 'crash_loop' && this.lock.isInPlace) {
      appendToHostLog(this.paths.hostLog, error.message);
    }
    await this.#record(state, error.message, error.hint);
    throw error;
  }

  #requestStop(now: boolean): void {
    this.#stopRequest.abort();
    this.#life?.stop(now);
    if (stopLimitMs > 0) {
      // Of launchd's 60 s, steps get 40 to finish, the daemon 10 to end them, and the sweep after it the rest.
      setTimeout(() => this.#life?.stop(true), (stopLimitMs * 4) / 6).unref();
      setTimeout(() => this.#life?.kill(), (stopLimitMs * 5) / 6).unref();
    }
  }

  #hear(message: DaemonMessage): void {
    if (message.type === 'listening') {
      this.#log(`The daemon is listening, with pid ${this.#life?.process?.pid}.`);
      this.#recordServing();
      this.hooks.onListening?.();
    } else if (message.type === 'unready' && this.#state === 'running') {
      this.#recordServing();
    } else if (message.type === 'stopping') {
      void this.#record('stopping');
    }
  }

  /** An unready daemon has started too: it answers reads, and a restart would only hide the cause. */
  #recordServing(): void {
    const reason = this.#life?.unreadyReason;
    void this.#record(reason ? 'not_ready' : 'running', reason);
  }

  readonly #log = (text: string): void => {
    if (this.lock.isInPlace) {
      appendToHostLog(this.paths.hostLog, text);
    }
    this.hooks.onLog?.(printableLines(text));
  };

  #record(state: SupervisorStatus['state'], reason: string | null = null, hint: string | null = null) {
    this.#state = state;
    const { pid: daemon_pid = null, identity: daemon_identity = null } = this.#life?.process ?? {};
    if (this.lock.isInPlace) {
      writeSupervisorStatus(this.paths, state, { daemon_pid, daemon_identity, reason, hint, restarts: this.#restarts });
    }
    const isServing = state === 'running' || state === 'not_ready';
    const words = state === 'running' ? 'ready' : state.replace('_', ' ');
    return showStatus(reason ? `${words}: ${reason}` : words, ...(isServing ? ['READY=1'] : []));
  }
}
