import { SalError } from '../base/errors.js';

/** The requests that capture a source before they are accepted, which can take long. */
export const capturingMethods = new Set([
  'jobs.submit',
  'jobs.create',
  'schedules.add',
  'schedules.create',
  'schedules.replace',
  'schedules.declare',
]);

/**
 * Has Ctrl-C withdraw a request, and then waits for its reply all the same: only the daemon knows which came first.
 * A second Ctrl-C gives up on that, for a daemon that doesn't answer.
 */
export async function withdrawOnInterrupt<Reply>(requestId: string, send: (signal: AbortSignal) => Promise<Reply>) {
  const withdrawal = new AbortController();
  let giveUp: (error: SalError) => void;
  const givenUp = new Promise<never>((_resolve, reject) => {
    giveUp = reject;
  });
  const onInterrupt = () => (withdrawal.signal.aborted ? giveUp(unknownOutcome(requestId)) : withdrawal.abort());
  process.on('SIGINT', onInterrupt);
  try {
    const reply = await Promise.race([send(withdrawal.signal), givenUp]);
    return { reply, wasInterrupted: withdrawal.signal.aborted };
  } finally {
    // A turn later, so that no Ctrl-C is lost before a command that goes on to follow the run has its own listener.
    setImmediate(() => process.off('SIGINT', onInterrupt));
  }
}

function unknownOutcome(request_id: string): SalError {
  const hint = `See \`sal status\`, or repeat it with --request-id ${request_id}, and it takes effect once.`;
  return new SalError('acceptance_unknown', 'Interrupted before the daemon said whether it had accepted.', hint, {
    request_id,
  });
}
