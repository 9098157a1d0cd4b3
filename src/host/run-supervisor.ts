import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { SalError } from '../base/errors.js';
import { packageRoot } from '../base/installation.js';
import { type StatePaths, statePaths } from '../base/state-paths.js';
import { appendToHostLog } from '../supervisor/host-log.js';
import { showStatus } from '../supervisor/notify-systemd.js';
import { liveSupervisorStatus, writeSupervisorStatus } from '../supervisor/status-file.js';
import { installationFor, requireStateInPlace } from './installation.js';
import { type Manifest, readManifest } from './manifest.js';
import { requireNoDifferences } from './pin-refusal.js';

export interface RunOptions {
  manifest?: string;
  /** The state directory, if it was named with `--state`. */
  state?: string;
  note(text: string): void;
}

/** `sal host run`: the supervisor in the foreground. */
export async function runSupervisor(defaultPaths: StatePaths, options: RunOptions): Promise<void> {
  try {
    const paths = options.manifest ? await checkPins(defaultPaths, options.manifest, options) : unpinned(defaultPaths);
    // Only now is the SQLite addon loaded, which may be the very file that has changed.
    const { supervise } = await import('../supervisor/supervise.js');
    await supervise(paths, { onLog: (text) => options.note(text.trimEnd()) });
  } catch (error) {
    if (process.env.SAL_SERVICE !== 'launchd' || !(error instanceof SalError) || error.code === 'already_running') {
      throw error;
    }
    // launchd would start the job again after any exit but 0.
    options.note(error.message);
  }
}

/** Another build could migrate the ledger from under the pinned one. */
function unpinned(paths: StatePaths): StatePaths {
  if (installationFor(paths)) {
    const hint = 'Use `sal host start`, or give --manifest.';
    throw new SalError('conflict', `${paths.state} belongs to an installed service.`, hint);
  }
  return paths;
}

async function checkPins(defaultPaths: StatePaths, file: string, options: RunOptions): Promise<StatePaths> {
  let paths = defaultPaths;
  try {
    const manifest = readManifest(file);
    paths = statePaths(manifest.state);
    const isOtherState = options.state !== undefined && defaultPaths.state !== paths.state;
    const stateDifferences = isOtherState ? [`the state directory is ${defaultPaths.state}, not ${paths.state}`] : [];
    requireNoDifferences(`Refusing to run what ${file} does not pin`, [
      ...stateDifferences,
      ...differencesFrom(manifest),
    ]);
    const installation = installationFor(paths);
    if (installation) {
      requireStateInPlace(installation);
    }
    return paths;
  } catch (error) {
    await recordRefusal(paths, SalError.from(error));
    throw error;
  }
}

function differencesFrom(manifest: Manifest): string[] {
  const checker = join(packageRoot, 'dist/host/check-pins.js');
  const input = JSON.stringify(manifest);
  const { status, signal, stdout, stderr, error } = spawnSync(process.execPath, [checker], { input, encoding: 'utf8' });
  if (status === null) {
    // Not a refusal: the host may be short of memory or of processes, and the next try may work.
    throw error ?? new Error(`The check of the pins was ended by ${signal}.`);
  }
  return status === 0 ? JSON.parse(stdout) : [`the build can't check itself (${/^\w*Error.*/m.exec(stderr)?.[0]})`];
}

async function recordRefusal(paths: StatePaths, { message, hint }: SalError): Promise<void> {
  if (!liveSupervisorStatus(paths)) {
    appendToHostLog(paths.hostLog, message);
    writeSupervisorStatus(paths, 'refused', { reason: message, hint });
  }
  await showStatus(`refused: ${message}`);
}
