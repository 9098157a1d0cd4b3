import { once } from 'node:events';
import { chmodSync, mkdirSync } from 'node:fs';
import { createServer, type Server } from 'node:net';
import { dirname } from 'node:path';
import { limits } from '../base/limits.js';
import { requirePrivateSocketDirectory, type StatePaths } from '../base/state-paths.js';
import { reportFailure } from '../core/report.js';
import { removeFile } from '../storage/removal.js';
import { Connection } from './connection.js';
import type { Dispatcher } from './dispatch.js';

/** The caller holds the daemon's lock, so a socket that is there already is a dead one. */
export async function listen(paths: StatePaths, dispatcher: Dispatcher): Promise<Server> {
  mkdirSync(dirname(paths.socket), { recursive: true, mode: 0o700 });
  requirePrivateSocketDirectory(paths);
  removeFile(paths.socket);
  const server = createServer({ allowHalfOpen: true }, (socket) => new Connection(socket, dispatcher));
  server.maxConnections = limits.connections;
  const umask = process.umask(0o077);
  try {
    server.listen({ path: paths.socket, backlog: limits.connections });
  } finally {
    process.umask(umask);
  }
  await once(server, 'listening');
  chmodSync(paths.socket, 0o600);
  return server.on('error', (error) => reportFailure('Accepting a connection', error));
}
