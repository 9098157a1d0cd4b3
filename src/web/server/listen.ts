import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import sirv from 'sirv';
import { type WebSocket, WebSocketServer } from 'ws';
import { codeOf, messageOf, SalError } from '../../base/errors.js';
import { packageRoot } from '../../base/installation.js';
import { limits } from '../../base/limits.js';
import { socketPath, socketProtocol, wrongTokenCode } from '../wire.js';
import { isForLoopback, isFromOwnPage, offersToken, responseHeaders } from './guards.js';

/** The same at each start, so that bookmarks last. */
const usualPort = 7257;

interface ListenOptions {
  port?: number;
  token: string;
  onPage(socket: WebSocket): void;
}

/** Serves the page's files, which hold no data, and hands over each socket that passes the guards. Returns the origin. */
export async function listen({ port, token, onPage }: ListenOptions): Promise<string> {
  // With `dev`, a file is looked for when it is asked for, so an upgrade under a running server doesn't crash it.
  const sendFile = sirv(join(packageRoot, 'dist/web/page'), { single: true, dev: true, etag: true });
  const server = createServer((request, response) => {
    if (isForLoopback(request.headers)) {
      response.setHeaders(new Map(Object.entries(responseHeaders(request.headers))));
      // sirv throws on a range that runs backward.
      delete request.headers.range;
      sendFile(request, response);
    } else {
      response.writeHead(403, { 'Content-Type': 'text/plain' }).end('Use the address that `sal web` printed.\n');
    }
  });
  const sockets = new WebSocketServer({
    noServer: true,
    path: socketPath,
    maxPayload: limits.requestBytes,
    handleProtocols: () => socketProtocol,
    verifyClient: ({ req }, answer) => answer(isFromOwnPage(req.headers), 403),
  });
  server.on('upgrade', (request, stream, head) =>
    sockets.handleUpgrade(request, stream, head, (socket) => {
      socket.on('error', () => socket.terminate());
      // A browser doesn't tell a page why a handshake failed, but it does pass on a closing code.
      return offersToken(request.headers, token) ? onPage(socket) : socket.close(wrongTokenCode);
    }),
  );
  await bind(server, port);
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function bind(server: Server, port?: number): Promise<void> {
  try {
    await once(server.listen(port ?? usualPort, '127.0.0.1'), 'listening');
  } catch (error) {
    if (port === undefined && codeOf(error) === 'EADDRINUSE') {
      return bind(server, 0);
    }
    throw new SalError('conflict', `Can't serve the page: ${messageOf(error)}.`, 'Give another --port, or 0 for any.');
  }
}
