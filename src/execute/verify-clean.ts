import { reportFailure } from '../core/report.js';
import { writeFiles } from '../core/required-files.js';
import { blockingAs } from '../runs/halt.js';
import { completed, type Outcome, trouble } from '../runs/life/outcomes.js';
import type { CleanRequest } from '../workspace/clean-root.js';
import { obtainCaches } from './caches.js';
import { runChecks, runChecksIn } from './checks.js';
import { inCleanRoot } from './clean-root.js';
import { runCommand } from './commands.js';
import type { LiveAttempt } from './live-attempt.js';

const where = ' in a clean root';

/** Runs the acceptance checks on a fresh root made from the capture, the result, its caches and `setup`. */
export async function verifyClean(attempt: LiveAttempt): Promise<Outcome> {
  const { plan, root, log } = attempt.run;
  const { artifact: result } = await root.freeze();
  if (!root.request || plan.acceptance.length === 0) {
    await runChecks(attempt, plan.acceptance);
    return completed;
  }
  log.append('[sal] making a clean root\n');
  const layers = await obtainCaches(attempt, { result });
  if (!Array.isArray(layers)) {
    return layers;
  }
  return inCleanRoot(attempt, { result, layers }, (clean) =>
    setUpAndCheck(attempt, clean).finally(() =>
      root.keepOutputs(clean.root).catch((error) => reportFailure(`Keeping the outputs in ${clean.root}`, error)),
    ),
  );
}

async function setUpAndCheck(attempt: LiveAttempt, clean: CleanRequest): Promise<Outcome> {
  const { core, plan, log } = attempt.run;
  const work = <Name extends 'layResult' | 'auditCleanRoot'>(name: Name) =>
    blockingAs('provisioning', writeFiles(core, name, clean, { signal: attempt.signal }));
  if (plan.setup !== undefined) {
    log.append('[sal] setup\n');
    const { code, description } = await runCommand(attempt, { command: plan.setup, root: clean.root });
    if (code !== 0) {
      return trouble('setup_failed', `Setup ${description}${where}.`);
    }
    await work('layResult');
  }
  await runChecksIn({ path: clean.root, where, audit: () => work('auditCleanRoot') }, attempt, plan.acceptance);
  return completed;
}
