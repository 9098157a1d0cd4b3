import { join } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { packageRoot } from '../../base/installation.js';
import type { Core } from '../../core/core.js';
import { recordEvent } from '../../core/events.js';
import type { Duty } from '../../core/handlers.js';
import { raiseAttention, settleAttention, settleLater } from '../../core/inbox/items.js';
import { reportFailure } from '../../core/report.js';
import { backupFailureSource } from '../health/facts.js';
import { runHook } from '../notify/hook.js';

/** Timers stand still while the host sleeps, so a long wait is taken in parts. */
const longestSleepMs = 60_000;
const longestRetryMs = 3_600_000;
const timeoutMs = 6 * 3_600_000;

/** Takes a backup every `backups.everyMs`, counted from the newest such backup that there is. */
export class ScheduledBackups implements Duty {
  readonly #stop = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #work: Promise<void> | undefined;
  #failedAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly core: Core) {}

  start(): void {
    this.core.signals.on('settings', () => {
      this.#failedAt = Number.NEGATIVE_INFINITY;
      this.#look();
    });
    this.#look();
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    clearTimeout(this.#timer);
    await this.#work;
  }

  #look(): void {
    clearTimeout(this.#timer);
    const { everyMs, keep } = this.core.settings.current.backups;
    if (everyMs === undefined) {
      void settleLater(this.core, backupFailureSource);
    }
    if (everyMs === undefined || this.#work || this.#stop.signal.aborted || !this.core.readiness.ready) {
      return;
    }
    this.#work = this.#takeIfDue(everyMs, keep)
      .catch((error) => reportFailure('A scheduled backup', error))
      .then((waitMs) => {
        this.#work = undefined;
        this.#timer = setTimeout(() => this.#look(), Math.min(waitMs ?? longestSleepMs, longestSleepMs));
      });
  }

  /** Returns how long to wait before looking again. */
  async #takeIfDue(everyMs: number, keep: number): Promise<number> {
    const { core } = this;
    const { listBackups } = await import('./catalog.js');
    const now = core.clock.now();
    const retryAt =
      (this.#failedAt > now ? Number.NEGATIVE_INFINITY : this.#failedAt) + Math.min(everyMs, longestRetryMs);
    if (retryAt > now) {
      return retryAt - now;
    }
    let outcome: { succeeded: boolean; message: string };
    try {
      // One from the future was made by a clock that has since gone back.
      const newest = listBackups(core.paths).find(
        ({ reason, created_at }) => reason === 'scheduled' && created_at <= now,
      );
      const dueAt = (newest?.created_at ?? 0) + everyMs;
      if (dueAt > now) {
        return dueAt - now;
      }
      const command = [
        process.execPath,
        join(packageRoot, 'dist/upkeep/backup/scheduled-main.js'),
        core.paths.state,
        `${keep}`,
      ];
      outcome = await core.holds.everything(() => runHook(core, { command, timeoutMs }, this.#stop.signal));
    } catch (error) {
      outcome = { succeeded: false, message: `could not begin. ${messageOf(error)}` };
    }
    if (!outcome.succeeded) {
      this.#failedAt = now;
    }
    if (outcome.succeeded || !this.#stop.signal.aborted) {
      await core.ledger.write(() => record(core, outcome.succeeded, outcome.message));
    }
    return 0;
  }
}

function record(core: Core, succeeded: boolean, message: string): void {
  recordEvent(core, succeeded ? 'backup.created' : 'backup.failed', {}, succeeded ? {} : { message });
  if (succeeded) {
    settleAttention(core, backupFailureSource);
    return;
  }
  raiseAttention(core, {
    source_key: backupFailureSource,
    kind: 'backup_failed',
    needs_action: true,
    title: 'A scheduled backup failed',
    detail: `It ${message}`,
    commands: ['sal du', 'sal backup list'],
    evidence: 'failing',
  });
}
