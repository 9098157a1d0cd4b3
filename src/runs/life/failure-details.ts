import type { Core } from '../../core/core.js';
import type { FailureDetails } from '../../protocol/inbox.js';
import type { Occurrence } from '../../protocol/records.js';
import { readLog } from '../../storage/run-log.js';
import { attemptsOf } from '../attempts.js';
import { logDirectory } from '../log-directory.js';

const outputBytes = 2048;
const outputLines = 20;

/** Where a run that has failed or is blocked came to grief. Its secrets were masked before the output was stored. */
export function failureDetails(core: Core, { id, task_id, state }: Occurrence): FailureDetails | undefined {
  const attempt = state === 'failed' || state === 'blocked' ? attemptsOf(core, id).at(-1) : undefined;
  if (!attempt || attempt.state === 'completed') {
    return undefined;
  }
  const receipt = core.ledger.get<{ check_key: string; exit_code: number | null; output: string | null }>(
    'SELECT check_key, exit_code, output FROM check_receipts WHERE task_id = ? AND attempt_id = ? AND NOT passed ORDER BY seq',
    task_id,
    attempt.id,
  );
  const check = attempt.reason === 'check_failed' ? receipt : undefined;
  const output = check?.output ?? endOfLog(logDirectory(core, id), attempt.log_offset);
  return {
    step: attempt.step_key ?? (check ? null : attempt.kind),
    check: check?.check_key ?? null,
    exit_code: (check ?? attempt).exit_code,
    output: output.slice(-outputBytes).toWellFormed().trimEnd().split('\n').slice(-outputLines).join('\n'),
  };
}

/** The end may lie in two segments. A log that can't be read costs only the output. */
function endOfLog(directory: string, from: number): string {
  try {
    const first = readLog(directory, from, outputBytes, outputBytes);
    const rest = readLog(directory, first.offset + first.bytes.length, outputBytes);
    return Buffer.concat([first.bytes, rest.bytes]).toString();
  } catch {
    return '';
  }
}
