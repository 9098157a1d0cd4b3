import { charge } from '../drafts/tasks.js';
import type { Check } from '../protocol/plan.js';
import { verificationsSpent } from '../runs/allowance.js';
import { Halt } from '../runs/halt.js';
import { atLimit } from '../runs/life/outcomes.js';
import { runCommand } from './commands.js';
import type { LiveAttempt } from './live-attempt.js';

export interface FailedCheck {
  check: Check;
  message: string;
  /** The end of its output. */
  tail: string;
}

/** A directory that holds the frozen result. */
export interface CheckedRoot {
  path: string;
  /** Completes a sentence about a check that failed there. */
  where?: string;
  /** After a check that began at `startedAt`: the files of the result that it rewrote. */
  audit(startedAt: number): Promise<string[]>;
}

/** Freezes the result and runs checks on it in the run's root. */
export async function runChecks(attempt: LiveAttempt, checks: Check[]): Promise<FailedCheck[]> {
  const { root } = attempt.run;
  await root.freeze();
  if (checks.length === 0) {
    return [];
  }
  await root.clearCheckOutputs();
  return runChecksIn(root, attempt, checks);
}

/** Runs checks as one verification run. Each leaves a receipt with the attempt. */
export async function runChecksIn(root: CheckedRoot, attempt: LiveAttempt, checks: Check[]): Promise<FailedCheck[]> {
  const { core, log } = attempt.run;
  const { tree_digest } = await attempt.run.root.freeze();
  await core.ledger.write(() => chargeVerification(attempt));
  const failures: FailedCheck[] = [];
  for (const check of checks) {
    log.append(`[sal] check ${check.key}\n`);
    const startedAt = Date.now();
    let rewritten: string[] = [];
    const { code, description, tail } = await runCommand(attempt, { ...check, root: root.path }).finally(async () => {
      // Even after a check that was cut short, so that what it wrote never joins the result.
      rewritten = await root.audit(startedAt);
    });
    const fault =
      rewritten.length > 0 ? `rewrote files of the result: ${rewritten.slice(0, 10).join(', ')}` : description;
    attempt.hasLostResult = rewritten.length > 0;
    const passed = code === 0 && rewritten.length === 0;
    const message = `Check "${check.key}" ${fault}${root.where ?? ''}.`;
    attempt.receipts.push({
      attempt_id: attempt.id,
      check_key: check.key,
      tree_digest,
      passed,
      exit_code: code,
      message: passed ? null : message,
      output: passed ? null : tail,
      checked_at: core.clock.now(),
    });
    if (!passed) {
      failures.push({ check, message, tail });
    }
    if (rewritten.length > 0) {
      break;
    }
  }
  return failures;
}

function chargeVerification({ run }: LiveAttempt): void {
  run.requireGrant();
  const { limits, charges } = run.allowance();
  const spent = verificationsSpent(limits, charges);
  if (spent) {
    throw new Halt(atLimit(spent));
  }
  charge(run.core, run.occurrence.task_id, 'verification_runs', 1);
  run.root.record();
}
