import type { Core } from '../../core/core.js';
import type { Duty } from '../../core/handlers.js';
import { reportFailure } from '../../core/report.js';
import { runHook } from '../notify/hook.js';
import { readFacts } from './facts.js';
import { outdatedSchedules } from './outdated.js';
import { ledgerProblems, spaceProblems } from './problems.js';

/** Runs `heartbeat.command` at intervals while the host is healthy, so that its silence is the alarm. */
export class Heartbeat implements Duty {
  readonly #stop = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #beating: Promise<void> | undefined;

  constructor(private readonly core: Core) {}

  start(): void {
    this.core.signals.on('settings', () => this.#beatAfter(0));
    this.#beatAfter(0);
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    clearTimeout(this.#timer);
    await this.#beating;
  }

  #beatAfter(delayMs: number): void {
    clearTimeout(this.#timer);
    if (this.core.settings.current.heartbeat.command !== undefined && !this.#beating && !this.#stop.signal.aborted) {
      this.#timer = setTimeout(() => {
        this.#beating = this.#beat()
          .catch((error) => reportFailure('The heartbeat', error))
          .then(() => {
            this.#beating = undefined;
            this.#beatAfter(this.core.settings.current.heartbeat.everyMs);
          });
      }, delayMs);
    }
  }

  async #beat(): Promise<void> {
    const { readiness, paths, ledger, clock, settings } = this.core;
    const { command, timeoutMs } = settings.current.heartbeat;
    const problems = () => [
      ...spaceProblems(paths.state),
      ...ledgerProblems(readFacts(ledger.database), clock.now()),
      ...outdatedSchedules(ledger.database, settings.current),
    ];
    if (command !== undefined && readiness.ready && problems().length === 0) {
      const { succeeded, message } = await runHook(this.core, { command, timeoutMs }, this.#stop.signal);
      if (!succeeded && !this.#stop.signal.aborted) {
        console.error(`heartbeat.command ${message}`);
      }
    }
  }
}
