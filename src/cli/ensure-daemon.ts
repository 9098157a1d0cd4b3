import { SalError } from '../base/errors.js';
import type { Context } from './context.js';

/** Starts the daemon if none runs. Returns whether it had to. */
export async function ensureDaemon(cli: Context, { mayStartService = false } = {}): Promise<boolean> {
  try {
    await cli.client.hello();
    return false;
  } catch (error) {
    if (!(error instanceof SalError && error.details?.absent)) {
      throw error;
    }
  }
  const { startDaemon } = await import('../host/start-daemon.js');
  await startDaemon(cli.paths, { mayStartService, note: (text) => cli.note(text) });
  return true;
}

/** Before following: fails at once if no daemon runs, unless a supervisor is there to bring it back. */
export async function requireDaemonInSight(cli: Context): Promise<void> {
  try {
    await cli.client.hello();
  } catch (error) {
    const { liveSupervisorStatus } = await import('../supervisor/status-file.js');
    if (!liveSupervisorStatus(cli.paths)) {
      throw error;
    }
  }
}
