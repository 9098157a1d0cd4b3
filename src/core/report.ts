import { SalError } from '../base/errors.js';

/** Puts the failure of background work in the host log. Lost readiness is there already. */
export function reportFailure(doing: string, error: unknown): void {
  if (!(error instanceof SalError && ['not_ready', 'acceptance_unknown'].includes(error.code))) {
    console.error(`${doing} failed:`, error);
  }
}
