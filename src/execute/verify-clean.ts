import { join } from 'node:path';
import { newId } from '../base/ids.js';
import { reportFailure } from '../core/report.js';
import { writeFiles } from '../core/required-files.js';
import { blockingAs } from '../runs/halt.js';
import { completed, type Outcome, trouble } from '../runs/life/outcomes.js';
import { runChecks, runChecksIn } from './checks.js';
import { runCommand } from './commands.js';
import type { LiveAttempt } from './live-attempt.js';

const where = ' in a clean root';

/** Runs the acceptance checks on a fresh root made from the capture, the result and `setup`, and then removes it. */
export async function verifyClean(attempt: LiveAttempt): Promise<Outcome> {
  const { core, plan, root, log } = attempt.run;
  const { artifact: result } = await root.freeze();
  if (!root.request || plan.acceptance.length === 0) {
    await runChecks(attempt, plan.acceptance);
    return completed;
  }
  const path = join(core.paths.scratch, newId('clean'));
  const request = { ...root.request, root: path, workedIn: root.path, result, changedSince: undefined };
  const work = <Name extends 'makeCleanRoot' | 'layResult' | 'auditCleanRoot'>(name: Name) =>
    blockingAs('provisioning', writeFiles(core, name, request, { signal: attempt.signal }));
  try {
    log.append('[sal] making a clean root\n');
    await work('makeCleanRoot');
    if (plan.setup !== undefined) {
      log.append('[sal] setup\n');
      const { code, description } = await runCommand(attempt, { command: plan.setup, root: path });
      if (code !== 0) {
        return trouble('setup_failed', `Setup ${description}${where}.`);
      }
      await work('layResult');
    }
    await runChecksIn({ path, where, audit: () => work('auditCleanRoot') }, attempt, plan.acceptance);
    return completed;
  } finally {
    await root.keepOutputs(path).catch((error) => reportFailure(`Keeping the outputs in ${path}`, error));
    await core.files.run('remove', { path }).catch((error) => reportFailure(`Removing ${path}`, error));
  }
}
