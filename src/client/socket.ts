import { statSync } from 'node:fs';
import { createConnection, type Socket } from 'node:net';
import { dirname } from 'node:path';
import { codeOf, messageOf, SalError } from '../base/errors.js';
import { requirePrivateSocketDirectory, type StatePaths } from '../base/state-paths.js';
import { denial, requireAccess } from './access.js';

/** A daemon looks at its socket each time that its supervisor pings it, which is every two seconds. */
const relistenMs = 10_000;
const retryMs = 50;

/** Connects to the daemon. If that is alive and its socket has been removed, waits for it to listen again. */
export async function openSocket(paths: StatePaths): Promise<Socket> {
  for (const deadline = performance.now() + relistenMs; performance.now() < deadline; ) {
    requirePrivateSocketDirectory(paths);
    const socket = await connectTo(paths.socket);
    if (socket) {
      return socket;
    }
    requireAccess(paths.state);
    if (!(await import('../supervisor/status-file.js')).isDaemonServing(paths)) {
      const message = `No daemon is running for ${paths.state}.`;
      throw new SalError('unreachable', message, 'Start it with `sal daemon start`.', { absent: true });
    }
    requireOwnSocket(paths);
    await new Promise((resolve) => setTimeout(resolve, retryMs));
  }
  const message = `The daemon is running, but its socket ${paths.socket} was removed or replaced.`;
  throw new SalError('unreachable', message, 'See `sal host logs`, or run `sal daemon stop`.', { absent: false });
}

/** Under a long path each user looks for the socket in a directory of their own, so even root won't find another's. */
function requireOwnSocket({ state, socket }: StatePaths): void {
  if (dirname(socket) !== state && statSync(state).uid !== process.getuid?.()) {
    const refusal = denial(state);
    // Root may still stop that daemon, through its supervisor.
    throw process.getuid?.() === 0
      ? new SalError('unreachable', refusal.message, refusal.hint, { absent: false })
      : refusal;
  }
}

/** Undefined if nothing listens there. */
function connectTo(path: string): Promise<Socket | undefined> {
  return new Promise<Socket>((resolve, reject) => {
    const socket = createConnection(path, () => resolve(socket)).once('error', reject);
  }).catch((error) => {
    if (['ENOENT', 'ECONNREFUSED', 'ENOTSOCK'].includes(codeOf(error))) {
      return undefined;
    }
    throw ['EACCES', 'EPERM'].includes(codeOf(error))
      ? denial(path)
      : new SalError('unreachable', `Can't reach the daemon: ${messageOf(error)}.`, null, { absent: false });
  });
}
