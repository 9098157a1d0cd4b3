import { messageOf, SalError } from '../base/errors.js';
import type { Core } from '../core/core.js';
import { reportFailure } from '../core/report.js';
import { type Stop, type Trouble, trouble } from './life/outcomes.js';

/**
 * Cuts work short from outside it: it is the reason of an abort, or is thrown by a grant that is refused. What the
 * work itself comes to is returned, as an `Outcome`.
 */
export class Halt extends Error {
  constructor(readonly stop: Stop) {
    super(stop.kind === 'trouble' ? stop.message : 'The run was cancelled.');
  }

  static for(reason: Trouble['reason'], message: string): Halt {
    return new Halt(trouble(reason, message));
  }
}

/** The value of some work, or what stopped it. */
export async function orStop<T>(core: Core, occurrenceId: string, work: Promise<T>): Promise<T | Stop> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof Halt) {
      return error.stop;
    }
    reportFailure(`Running ${occurrenceId}`, error);
    return trouble(core.readiness.ready ? 'internal_error' : 'interrupted', messageOf(error));
  }
}

/** Any failure but that of storage, which stops the whole daemon, stops this run alone. */
export async function blockingAs<T>(reason: Trouble['reason'], work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (caught) {
    if (caught instanceof Halt) {
      throw caught;
    }
    const { code, message, hint } = SalError.from(caught);
    throw code === 'not_ready' ? caught : Halt.for(reason, hint ? `${message} ${hint}` : message);
  }
}
