import { createConnection, type Socket } from 'node:net';
import { codeOf, SalError } from '../base/errors.js';
import { requirePrivateSocketDirectory, type StatePaths } from '../base/state-paths.js';

export function openSocket(paths: StatePaths): Promise<Socket> {
  return new Promise((resolve, reject) => {
    requirePrivateSocketDirectory(paths);
    const socket = createConnection(paths.socket, () => resolve(socket));
    socket.once('error', (error) => {
      const isAbsent = ['ENOENT', 'ECONNREFUSED'].includes(codeOf(error));
      const message = isAbsent
        ? `No daemon is running for ${paths.state}.`
        : `Can't reach the daemon: ${error.message}.`;
      reject(
        new SalError('unreachable', message, isAbsent ? 'Start it with `sal daemon start`.' : null, {
          absent: isAbsent,
        }),
      );
    });
  });
}
