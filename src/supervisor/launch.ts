import { spawn } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import { codeOf, messageOf } from '../base/errors.js';
import type { LaunchOrder, LaunchReport } from '../executors/launcher.js';

/** Starts a command for the daemon, in a session of its own. */
export function launch(order: LaunchOrder, report: (report: LaunchReport) => void): void {
  const { id, argv, cwd, env } = order;
  const fail = (error: unknown) => report({ type: 'unlaunched', id, code: codeOf(error), message: messageOf(error) });
  let output: number | undefined;
  try {
    // If the daemon has died since it gave the order, this fails for want of a reader, and nothing starts.
    output = openSync(order.output, constants.O_WRONLY | constants.O_NONBLOCK);
    const child = spawn(argv[0] ?? '', argv.slice(1), { cwd, env, detached: true, stdio: ['ignore', output, output] });
    child.on('error', fail).on('exit', (code, signal) => report({ type: 'exited', id, code, signal }));
    child.unref();
    if (child.pid !== undefined) {
      report({ type: 'launched', id, pid: child.pid });
    }
  } catch (error) {
    fail(error);
  } finally {
    if (output !== undefined) {
      closeSync(output);
    }
  }
}
