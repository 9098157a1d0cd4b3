import { type ReasonOf, reasons } from './reasons.js';

/** Work that could not be done. Its reason says whether that is a failure or a block. */
export interface Trouble {
  kind: 'trouble';
  reason: ReasonOf<'failed' | 'blocked'>;
  message: string;
  /** For a limit: an argument for `--extend` that would get past it. */
  extension?: string;
  /** For a quota that the run has chosen to wait for. */
  quota?: QuotaWait;
}

export interface QuotaWait {
  now: number;
  until: number;
  /** Of all the waits of one step. */
  longestMs: number;
}

export type Stop = Trouble | { kind: 'cancelled' };

/** What came of a piece of work. */
export type Outcome =
  | Stop
  /** It is done, and the run goes on. */
  | { kind: 'completed' }
  /** The `when` condition found nothing to do. */
  | { kind: 'not_needed' }
  /** All the evidence is in, and nothing falls short. */
  | { kind: 'verified'; message?: string }
  /** The same, but no check speaks for an agent's work. */
  | { kind: 'unchecked'; message: string };

export const completed = { kind: 'completed' } as const;
export const cancelled = { kind: 'cancelled' } as const;

export function trouble(reason: Trouble['reason'], message: string = reasons[reason].message): Trouble {
  return { kind: 'trouble', reason, message };
}

export function atLimit({ message, extension }: { message: string; extension: string }): Trouble {
  return { ...trouble('limit', message), extension };
}

export function doubled(limit: 'memory' | 'disk', bytes: number): string {
  return `${limit}=${Math.ceil((2 * bytes) / 2 ** 20)}M`;
}

export function survivorsOf(pids: number[]): Trouble {
  return trouble('processes_survive', `These processes outlasted SIGKILL: ${pids.join(', ')}.`);
}

export function isTrouble(outcome: Outcome, ...among: Trouble['reason'][]): outcome is Trouble {
  return outcome.kind === 'trouble' && among.includes(outcome.reason);
}

/** Whether the work was ended from outside, or has processes left, so that its root is not to be measured or saved. */
export function isCutOff(outcome: Outcome): boolean {
  return outcome.kind === 'cancelled' || isTrouble(outcome, 'interrupted', 'processes_survive');
}
