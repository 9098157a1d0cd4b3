import Database from 'better-sqlite3';
import { messageOf, SalError } from '../../base/errors.js';
import { isMac } from '../../base/platform.js';
import type { StatePaths } from '../../base/state-paths.js';
import { readSettings } from '../../core/settings/settings-file.js';
import { routeFaults } from '../../execute/agents/route-faults.js';
import { proveExecutor } from '../../executors/engines.js';
import type { DaemonStatus } from '../../protocol/records.js';
import { hasLedger, isCorruption, ledgerRemedy, readLedger } from '../../storage/read-ledger.js';
import { isSwapUnfinished } from '../../storage/swap.js';
import { checkAccess } from './check-access.js';
import { checkHealth } from './check-health.js';
import { checkArtifacts, checkLedger } from './check-ledger.js';
import { checkOwnership } from './check-ownership.js';
import { checkRoots } from './check-roots.js';
import { checkPins, checkUnit } from './check-service.js';
import { checkSpace } from './check-space.js';
import { type Finding, fault, fine, type Verdict, warning } from './finding.js';

/** Everything that `sal doctor` looks at. It runs outside the daemon, and one check that fails hides no other. */
export async function examine(paths: StatePaths, daemon: DaemonStatus): Promise<Finding[]> {
  const settings = await run('settings', () => checkSettings(paths));
  const node = await run('node', checkNode);
  return [
    ...node,
    ...(await run('daemon', () => checkDaemon(daemon))),
    ...settings,
    ...(await run('space', () => checkSpace(paths))),
    ...(await run('ownership', () => [checkOwnership(paths)])),
    ...(hasError(node) ? [] : await examineRecords(paths)),
    ...(await run('pins', () => [checkPins(paths)])),
    ...(await run('unit', () => [checkUnit(paths)])),
    ...(hasError(settings) ? [] : await examineExecutors(paths)),
    ...(hasError(settings) ? [] : await run('agents', () => checkAgents(paths))),
    ...(isMac && daemon.ready && !hasError(settings) ? await run('access', () => checkAccess(paths)) : []),
  ];
}

async function run(check: string, look: () => Verdict[] | Promise<Verdict[]>): Promise<Finding[]> {
  try {
    return (await look()).map((verdict) => ({ check, ...verdict }));
  } catch (error) {
    if (isCorruption(error)) {
      return [{ check, ...fault(`The ledger is corrupt: ${messageOf(error)}.`, ledgerRemedy) }];
    }
    const { message, hint } = SalError.from(error);
    return [{ check, ...fault(message, hint ?? 'Put that right, and run `sal doctor` again.') }];
  }
}

function hasError(findings: Finding[]): boolean {
  return findings.some(({ severity }) => severity === 'error');
}

/** It has a finding only if SQLite doesn't load. */
function checkNode(): Verdict[] {
  new Database(':memory:').close();
  return [];
}

function checkDaemon({ ready, reason, pid, schema }: DaemonStatus): Verdict[] {
  if (ready) {
    return [fine(`The daemon is ready, with pid ${pid}.`)];
  }
  // Only a daemon that answered has told its schema.
  if (schema !== null) {
    const remedy = 'Repair the storage, restart the service, then `sal continue` what was interrupted.';
    return [fault(`The daemon is not ready: ${reason}.`, remedy)];
  }
  return [warning(`The daemon is ${reason?.replace(/\.$/, '')}.`, 'See `sal host logs`, then run `sal daemon start`.')];
}

function checkSettings(paths: StatePaths): Verdict[] {
  const { notify } = readSettings(paths.settings);
  return [fine(`The settings are valid${notify.command ? '' : '. With no notify.command, nobody is notified'}.`)];
}

function checkAgents(paths: StatePaths): Verdict[] {
  return Object.entries(readSettings(paths.settings).agents).flatMap(([name, route]) => {
    const faults = routeFaults(name, route, process.env.PATH).map(({ message, remedy }) => warning(message, remedy));
    return faults.length > 0 ? faults : [fine(`The program of the route "${name}" is there.`)];
  });
}

async function examineRecords(paths: StatePaths): Promise<Finding[]> {
  let isReadable = false;
  const ledger = await run('ledger', () => {
    if (isSwapUnfinished(paths.state)) {
      return [warning('A restore was interrupted.', 'The next start of the daemon finishes it.')];
    }
    isReadable = hasLedger(paths);
    return isReadable ? readLedger(paths, checkLedger) : [fine('There is no ledger yet.')];
  });
  if (!isReadable || hasError(ledger)) {
    return ledger;
  }
  return [
    ...ledger,
    ...(await run('artifacts', () => readLedger(paths, (database) => checkArtifacts(paths, database)))),
    ...(await run('roots', () => readLedger(paths, (database) => checkRoots(paths, database)))),
    ...(await run('health', () => readLedger(paths, (database) => checkHealth(paths, database)))),
  ];
}

async function examineExecutors(paths: StatePaths): Promise<Finding[]> {
  const checks = Object.entries(readSettings(paths.settings).executors).map(([name, profile]) =>
    run('executors', async () => {
      await proveExecutor(profile).catch((caught) => {
        const error = SalError.from(caught);
        throw new SalError(error.code, `The executor "${name}": ${error.message}`, error.hint);
      });
      return [fine(`The executor "${name}" works.`)];
    }),
  );
  return (await Promise.all(checks)).flat();
}
