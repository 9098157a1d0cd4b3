import { messageOf } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import type { Duty } from '../../core/handlers.js';
import { reportFailure } from '../../core/report.js';
import { advance } from './advance.js';
import { type DefinitionRow, getDefinition, setAside, toDefinition } from './definitions.js';
import { idsWithTiming } from './events.js';
import { clockSlackMs, revise, suspend } from './revisions.js';
import type { Staging } from './staging.js';

/**
 * Timers stand still while the host sleeps, ignore a change of the clock and overflow after 25 days, so the
 * scheduler never sleeps longer than this before it looks at the clock. It reads the ledger only when that calls for it.
 */
const glanceMs = 500;
/** How many definitions share a commit, and so a turn of the event loop. */
const batchSize = 32;

/** The definitions that have a slot or a reminder due, or that a clock which went far back has left in the future. */
export function dueIds({ ledger }: Core, now: number): string[] {
  const sql = `SELECT id FROM definitions WHERE next_slot <= :now
               UNION ALL SELECT id FROM definitions WHERE remind_at <= :now
               UNION ALL SELECT id FROM definitions WHERE next_slot IS NOT NULL AND cursor > :now + :clockSlackMs`;
  return ledger.all<{ id: string }>(sql, { now, clockSlackMs }).map(({ id }) => id);
}

/** Inside a write. `now` is when the definition was seen to be due. */
export function takeForward(core: Core, id: string, now: number): void {
  const definition = getDefinition(core, id);
  if (definition.next_slot !== null && definition.cursor - core.clock.now() > clockSlackMs) {
    revise(core, definition, {});
  } else {
    advance(core, definition, now);
  }
}

/** Takes each definition forward when its time comes. */
export class Scheduler implements Duty {
  /** There is nothing to do while the clock stays between these. Undefined once a definition has changed. */
  #quiet: { from: number; until: number } | undefined;
  #timer: NodeJS.Timeout | undefined;
  #sweep: Promise<void> | undefined;
  #isOpen = false;

  constructor(
    private readonly core: Core,
    private readonly staging: Staging,
  ) {
    core.signals.on('definition', () => {
      this.#quiet = undefined;
      this.#sleep(0);
    });
  }

  async start(): Promise<void> {
    const live = this.core.ledger.all<DefinitionRow>(`SELECT * FROM definitions WHERE status <> 'cancelled'`);
    const damaged = live.filter((row) => toDefinition(row).damaged.length > 0);
    await Promise.all(damaged.map(({ id }) => setAside(this.core, id)));
    const onBoot = this.core.readiness.ready ? idsWithTiming(this.core, 'boot') : [];
    const now = this.core.clock.now();
    await Promise.all(onBoot.map((id) => this.#advance(id, now))).catch((error) =>
      reportFailure('Noting the boot', error),
    );
    this.#isOpen = true;
    this.#sleep(0);
  }

  async stop(): Promise<void> {
    this.#isOpen = false;
    await this.#sweep;
  }

  get #mayWork(): boolean {
    return this.#isOpen && this.core.readiness.ready;
  }

  #sleep(milliseconds: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      try {
        this.#glance();
      } catch (error) {
        reportFailure('Looking for due schedules', error);
        this.#sleep(glanceMs);
      }
    }, milliseconds);
  }

  #glance(): void {
    if (!this.#mayWork || this.#sweep) {
      return;
    }
    const now = this.core.clock.now();
    this.#quiet ??= this.#readQuiet(now);
    if (now < this.#quiet.from || now >= this.#quiet.until) {
      this.#sweep = this.#advanceAll(now).then(
        () => this.#afterSweep(0),
        (error) => {
          reportFailure('Advancing the schedules', error);
          this.#afterSweep(glanceMs);
        },
      );
    } else if (this.#quiet.until < Number.POSITIVE_INFINITY) {
      this.staging.keepWarm();
      this.#sleep(Math.min(this.#quiet.until - now, glanceMs));
    }
  }

  #afterSweep(pauseMs: number): void {
    this.#sweep = undefined;
    this.#quiet = undefined;
    this.#sleep(pauseMs);
  }

  #readQuiet(now: number): { from: number; until: number } {
    const next = this.core.ledger.get<Record<'cursor' | 'slot' | 'reminder', number | null>>(
      `SELECT (SELECT max(cursor) FROM definitions WHERE next_slot IS NOT NULL) AS cursor,
              (SELECT min(next_slot) FROM definitions WHERE next_slot IS NOT NULL) AS slot,
              (SELECT min(remind_at) FROM definitions WHERE remind_at IS NOT NULL) AS reminder`,
    );
    const times = [next?.slot, next?.reminder, this.staging.refresh(now)].filter((time) => typeof time === 'number');
    return { from: (next?.cursor ?? 0) - clockSlackMs, until: Math.min(...times) };
  }

  /** All are observed at `now`, so that none misses its slot by waiting behind the others. */
  async #advanceAll(now: number): Promise<void> {
    const due = dueIds(this.core, now);
    for (let start = 0; start < due.length && this.#mayWork; start += batchSize) {
      await Promise.all(due.slice(start, start + batchSize).map((id) => this.#advance(id, now)));
    }
  }

  async #advance(id: string, now: number): Promise<void> {
    const { core } = this;
    try {
      await core.ledger.write(() => takeForward(core, id, now));
    } catch (error) {
      core.readiness.require();
      reportFailure(`Advancing ${id}`, error);
      await core.ledger.write(() => suspend(core, getDefinition(core, id), messageOf(error)));
    }
  }
}
