import { SalError } from '../base/errors.js';
import type { Shortfall, SpentLimit } from './progression.js';
import type { Transition } from './store.js';

/** Thrown, or given as the reason of an abort, to stop a run in a given state. */
export class Halt extends Error {
  constructor(readonly transition: Transition) {
    super(transition.message ?? transition.state);
  }

  static failed(reason: string, message: string): Halt {
    return new Halt({ state: 'failed', reason, message });
  }

  static blocked(reason: string, message: string, remedies?: string[]): Halt {
    return new Halt({ state: 'blocked', reason, message, remedies });
  }

  static atLimit(occurrenceId: string, { message, extension }: SpentLimit): Halt {
    return Halt.blocked('limit', message, [`sal continue ${occurrenceId} --extend ${extension}`]);
  }

  static cancelled(): Halt {
    return new Halt({ state: 'cancelled' });
  }

  /** The verdict on a run whose evidence is all in. */
  static verdict([first, ...rest]: Shortfall[]): Halt {
    if (!first) {
      return new Halt({ state: 'succeeded', resolved: true });
    }
    return Halt.failed(first.reason, [first, ...rest].map((shortfall) => shortfall.message).join(' '));
  }
}

/** Any failure but that of storage, which stops the whole daemon, stops this run alone. */
export async function blockingAs<T>(reason: string, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (caught) {
    if (caught instanceof Halt) {
      throw caught;
    }
    const error = SalError.from(caught);
    throw error.code === 'not_ready' ? error : Halt.blocked(reason, error.message);
  }
}
