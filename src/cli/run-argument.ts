import { codeOf, SalError } from '../base/errors.js';
import type { Context } from './context.js';

export const runArgumentHelp = "an id or the start of one, a schedule's name, or `last`: the latest of this directory";

const wholeId = /^[a-z]{3}_[0-9a-z]{12}$/;

/** The id of the run that a word of the command line stands for. A whole id costs no request, and needs no daemon. */
export async function resolveRun(cli: Context, run: string, command?: string): Promise<string> {
  if (run.startsWith('occ_') && wholeId.test(run)) {
    return run;
  }
  try {
    const cwd = run === 'last' ? process.cwd() : undefined;
    const purpose = command === 'apply' || command === 'accept' ? command : undefined;
    const { occurrence_id, note } = await cli.client.query('occurrences.resolve', { run, cwd, purpose });
    if (note !== undefined) {
      cli.note(note);
    }
    return occurrence_id;
  } catch (error) {
    // The command itself may know an id of another kind. So may a daemon of an earlier release.
    const isUnknown = codeOf(error) === 'not_found' && wholeId.test(run) && !run.startsWith('def_');
    if (isUnknown || codeOf(error) === 'unknown_method') {
      return run;
    }
    throw error;
  }
}

/** By the time that a request is repeated, `last` or a schedule's name may mean another run. */
export function withRunNamed(error: unknown, typed: unknown, id: unknown): unknown {
  if (!(error instanceof SalError) || typed === id) {
    return error;
  }
  const hints: Partial<Record<string, string>> = {
    acceptance_unknown: `${error.hint} Name the run as ${id} then.`,
    request_conflict: `The first request was accepted, and ${JSON.stringify(typed)} now means ${id}. To repeat it, name the run that it meant by its id: see \`sal runs\`.`,
  };
  const hint = hints[error.code];
  return hint ? new SalError(error.code, error.message, hint, { ...error.details, occurrence_id: id }) : error;
}
