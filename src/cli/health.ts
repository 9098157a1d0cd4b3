import { SalError } from '../base/errors.js';
import { printable } from '../base/printable.js';
import { nearestExisting, type StatePaths } from '../base/state-paths.js';
import { freeBytes } from '../storage/durable.js';
import { hasLedger, readLedger } from '../storage/read-ledger.js';
import { readFacts } from '../upkeep/health/facts.js';
import { type Health, metricsOf } from '../upkeep/health/metrics.js';
import { outdatedByFile } from '../upkeep/health/outdated.js';
import { ledgerProblems, type Problem, spaceProblems } from '../upkeep/health/problems.js';
import type { Context } from './context.js';

const patienceMs = 3000;

/** It reads the ledger itself, so that it can tell of the schedules while the daemon is down or hung. */
export async function health(cli: Context, { prometheus }: { prometheus?: boolean }): Promise<void> {
  const ofDaemon = await daemonProblems(cli);
  const stored = readHealth(cli.paths);
  const problems = [...ofDaemon, ...stored.problems];
  const healthy = problems.length === 0;
  if (prometheus) {
    process.stdout.write(metricsOf({ ...stored, problems }));
  } else {
    const lines = problems.map(({ message, remedy }) => printable(`${message} ${remedy}`));
    cli.print({ health: { healthy, problems } }, () => (healthy ? 'Healthy.' : lines.join('\n')));
    process.exitCode = healthy ? 0 : 1;
  }
  if (ofDaemon.length > 0) {
    // A connection that is still waiting for its greeting would keep the process alive.
    process.stdout.write('', () => process.exit());
  }
}

async function daemonProblems(cli: Context): Promise<Problem[]> {
  const silence = new Promise<string>((resolve) =>
    cli.after(patienceMs, () => resolve('The daemon is not answering.')),
  );
  const asking = cli.query('daemon.status', {}).catch((error) => SalError.from(error).message);
  const answer = await Promise.race([asking, silence]);
  if (typeof answer === 'string') {
    return [{ kind: 'down', message: answer, remedy: 'See `sal daemon status`.' }];
  }
  const { ready, reason } = answer.daemon;
  return ready
    ? []
    : [{ kind: 'unready', message: `The daemon is not ready: ${reason}.`, remedy: 'See `sal doctor`.' }];
}

function readHealth(paths: StatePaths): Health {
  const found: Health = { problems: [], schedules: [], freeBytes: 0, now: Date.now() };
  try {
    const disk = nearestExisting(paths.state);
    Object.assign(found, { freeBytes: freeBytes(disk), problems: spaceProblems(disk) });
    if (hasLedger(paths)) {
      const { facts, outdated } = readLedger(paths, (database) => ({
        facts: readFacts(database),
        outdated: outdatedByFile(database, paths.settings),
      }));
      Object.assign(found, {
        schedules: facts.schedules,
        problems: [...found.problems, ...ledgerProblems(facts, found.now), ...outdated],
      });
    }
  } catch (error) {
    const message = `The ledger can't be read: ${SalError.from(error).message.replace(/\.$/, '')}.`;
    found.problems.push({ kind: 'ledger', message, remedy: 'See `sal doctor`.' });
  }
  return found;
}
