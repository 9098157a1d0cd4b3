import type { Approval } from '../../protocol/approvals.js';
import type { Occurrence } from '../../protocol/records.js';
import type { AttemptEnd, NewAttempt } from '../attempts.js';
import type { Finding } from '../effects.js';
import type { Outcome, Stop, Trouble } from './outcomes.js';
import type { RemedySubject } from './reasons.js';
import type { RetryTerms } from './retries.js';
import type { Status } from './states.js';

/** The connector that a run is bound to. */
export interface ConnectorFacts {
  name: string;
  hasLookup: boolean;
}

/** What the rest of the daemon reports about a run. None of it names the next state. */
export type Happening =
  // From the runner.
  | { type: 'admitted'; task_id: string; job_id: string }
  | { type: 'dispatched'; attempt: NewAttempt; connector?: string }
  /** `sequel` is what came of saving the root and judging the evidence. */
  | { type: 'attempt_ended'; outcome: Outcome; sequel?: Outcome; exitCode: number | null; retry?: RetryTerms }
  /** The time that it waited for has come. */
  | { type: 'woken' }
  /** Outside any attempt, or with one that could not be settled. */
  | { type: 'halted'; stop: Stop }
  | { type: 'asked'; question: string }
  | { type: 'answered'; approvalId: string; answer: Exclude<Approval['state'], 'pending'> }
  /** An attempt that waited for an answer has its slot again. */
  | { type: 'resumed' }
  | { type: 'effect_found'; finding: Finding; attemptEnd?: AttemptEnd }
  // From recovery, once the run's processes have been ended.
  | { type: 'recovered'; connector?: ConnectorFacts; survivors?: Trouble }
  | { type: 'drained'; connector?: ConnectorFacts; remark?: string }
  | { type: 'restored'; message: string; hasLostWork: boolean }
  // From an operator.
  | { type: 'continued' }
  | { type: 'finished'; exception: NonNullable<Occurrence['exception']> }
  | { type: 'cancelled'; message: string }
  | { type: 'discarded' }
  | { type: 'retried' };

export type Advice = Pick<RemedySubject, 'extension' | 'canGoOn'>;

/** One write that a move calls for. All of a move's commit together, in order. */
export type Consequence =
  | { type: 'enter'; status: Status; advice?: Advice }
  | { type: 'link_job'; task_id: string; job_id: string }
  | { type: 'open_attempt'; attempt: NewAttempt }
  | { type: 'end_attempt'; attemptId: string; end: AttemptEnd }
  | { type: 'open_effect'; connector: string }
  | { type: 'record_finding'; finding: Finding }
  | { type: 'record_exception'; exception: NonNullable<Occurrence['exception']> }
  | { type: 'record_failure'; failure: NonNullable<Occurrence['failure']> }
  | { type: 'count_retries'; retries: number }
  | { type: 'time_quota'; since: number | null }
  /** Lets its route be asked again. */
  | { type: 'forget_refusals' }
  | { type: 'charge_time'; milliseconds: number }
  | { type: 'take_locks' }
  | { type: 'free_locks' }
  | { type: 'cancel_task' }
  | { type: 'void_approval' }
  | { type: 'raise_attention'; advice?: Advice }
  | { type: 'settle_attention' }
  | { type: 'report_result' }
  | { type: 'note_outcome' }
  | { type: 'hand_on_carry' }
  | { type: 'tell_schedule' };

/** Why a happening is not legal where the run stands. */
export type Refusal = 'resolved' | 'busy' | 'effect_unsettled' | 'published' | 'effect_spent';
