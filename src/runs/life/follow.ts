import type { Consequence } from './happenings.js';
import type { RunFacts } from './states.js';

/** The facts that the ledger will hold once a consequence is written. */
export function follow(run: RunFacts, consequence: Consequence): RunFacts {
  switch (consequence.type) {
    case 'enter':
      return { ...run, status: consequence.status };
    case 'link_job':
      return { ...run, isAdmitted: true };
    case 'open_attempt':
      return { ...run, attempt: consequence.attempt };
    case 'end_attempt':
      return { ...run, attempt: null };
    case 'open_effect':
      return {
        ...run,
        effect: { connector: consequence.connector, state: 'dispatched', detail: null, settled_by: null },
      };
    case 'record_finding':
      return { ...run, effect: run.effect && { ...run.effect, ...consequence.finding } };
    case 'count_retries':
      return { ...run, retries: consequence.retries };
    case 'time_quota':
      return { ...run, quotaSince: consequence.since };
    case 'take_locks':
      return { ...run, locks: 'held' };
    case 'free_locks':
      return { ...run, locks: 'wanted' };
    case 'void_approval':
      return { ...run, hasPendingApproval: false };
    default:
      return run;
  }
}
