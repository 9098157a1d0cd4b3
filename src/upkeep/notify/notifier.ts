import type { Core } from '../../core/core.js';
import type { Duty, Handlers } from '../../core/handlers.js';
import { settleLater } from '../../core/inbox/items.js';
import { failingSource } from '../../core/inbox/notifications.js';
import { reportFailure } from '../../core/report.js';
import type { notifyMethods } from '../../protocol/storage.js';
import { deliver, notReadyItem, unrecordedItem } from './deliver.js';
import { afterTry, firstPending, longestRetryMs, type Pending, recordTry } from './pending.js';

const keptInMemory = 100;
const longestStopMs = 5000;

/** Hands inbox items to `notify.command`, one at a time. Each stays in the ledger until the command has taken it. */
export class Notifier implements Duty {
  readonly #abort = new AbortController();
  /** Once storage has failed, what is pending is tracked here. The ledger's copies are sent again after the restart. */
  #unrecorded: Pending[] | undefined;
  #sending: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isOpen = false;

  constructor(private readonly core: Core) {
    core.signals.on('notification', () => this.#sendNext());
    core.readiness.onLost(() => setImmediate(() => this.#sendNext()));
  }

  readonly handlers: Handlers<typeof notifyMethods> = {
    'notify.test': async (_params, call) => {
      const words = { kind: 'test', title: 'Test from sal', detail: 'Notifications work.' };
      const item = unrecordedItem(this.core, { ...words, commands: [], needs_action: false });
      const notification = await deliver(this.core, item, call.signal);
      if (notification.delivered) {
        await settleLater(this.core, failingSource);
      }
      return { notification };
    },
  };

  start(): void {
    this.#isOpen = true;
    this.core.signals.on('settings', () => this.#forgetFailureIfUnset());
    this.#forgetFailureIfUnset();
    this.#sendNext();
  }

  #forgetFailureIfUnset(): void {
    if (this.core.settings.current.notify.command === undefined) {
      void settleLater(this.core, failingSource);
    }
  }

  async stop(graceMs: number): Promise<void> {
    this.#isOpen = false;
    const deadline = setTimeout(() => this.#abort.abort(), Math.min(graceMs, longestStopMs));
    await this.#sending;
    clearTimeout(deadline);
  }

  #sendNext(): void {
    if (!this.#isOpen || this.#sending) {
      return;
    }
    clearTimeout(this.#timer);
    const now = this.core.clock.now();
    const candidates = this.#candidates();
    // A time further off than any retry was set by a clock that has since gone back.
    const due = candidates.find(({ due_at }) => due_at <= now || due_at > now + longestRetryMs);
    if (due) {
      this.#sending = this.#send(due).then(
        () => {
          this.#sending = undefined;
          this.#sendNext();
        },
        // Trying again at once would fail again, so it waits for the next item to be raised.
        (error) => {
          this.#sending = undefined;
          reportFailure('Sending a notification', error);
        },
      );
    } else if (candidates.length > 0) {
      this.#timer = setTimeout(() => this.#sendNext(), Math.min(...candidates.map(({ due_at }) => due_at - now)));
    }
  }

  #candidates(): Pending[] {
    const { readiness } = this.core;
    if (readiness.ready) {
      return this.#read(1);
    }
    const loss = { seq: 0, item: notReadyItem(this.core, readiness.refusal()), failures: 0, due_at: 0 };
    this.#unrecorded ??= [loss, ...this.#read(keptInMemory)];
    return this.#unrecorded;
  }

  #read(limit: number): Pending[] {
    try {
      return firstPending(this.core, limit);
    } catch (error) {
      reportFailure('Reading notifications', error);
      return [];
    }
  }

  async #send(pending: Pending): Promise<void> {
    const outcome = await deliver(this.core, pending.item, this.#abort.signal);
    if (this.#abort.signal.aborted && !outcome.delivered) {
      return;
    }
    if (this.#unrecorded) {
      const others = this.#unrecorded.filter(({ seq }) => seq !== pending.seq);
      this.#unrecorded = others.concat(afterTry(this.core, pending, outcome) ?? []);
      return;
    }
    await this.core.ledger
      .write(() => recordTry(this.core, pending, outcome))
      .catch((error) => {
        reportFailure('Recording a notification', error);
        // With working storage this is a bug, and going on would send the same item without end.
        this.#isOpen &&= !this.core.readiness.ready;
      });
  }
}
