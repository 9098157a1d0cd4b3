import type { RawData, WebSocket } from 'ws';
import { notFound, SalError } from '../../base/errors.js';
import type { MutationName, QueryName } from '../../protocol/methods.js';
import { passedMethods, type Request, type ServerMessage } from '../wire.js';
import { gatherers } from './gather.js';
import type { WatchedHost } from './watched-host.js';

const unreadableCode = 1007;

/** Answers one open page, and tells it of each host's changes. */
export function converse(socket: WebSocket, hosts: WatchedHost[]): void {
  const send = (message: ServerMessage) => socket.send(JSON.stringify(message));
  const sendHosts = () => send({ hosts: hosts.map(({ status }) => status) });
  for (const host of hosts) {
    const sendChange = () => send({ changed: host.status.id });
    host.on('status', sendHosts).on('changed', sendChange);
    socket.once('close', () => host.off('status', sendHosts).off('changed', sendChange));
  }
  sendHosts();
  socket.on('message', (data) => {
    const request = parse(data);
    if (!request) {
      return socket.close(unreadableCode);
    }
    answer(request, hosts).then(
      (result) => send({ id: request.id, result }),
      (error) => send({ id: request.id, error: SalError.from(error).toJSON() }),
    );
  });
}

function parse(data: RawData): Request | null {
  try {
    return JSON.parse(String(data));
  } catch {
    return null;
  }
}

/** The daemon checks the parameters. */
async function answer({ host: id, method, params }: Request, hosts: WatchedHost[]): Promise<unknown> {
  const host = hosts.find(({ status }) => status.id === id);
  if (!host) {
    throw notFound('host', id, 'Name it with `sal web --host`.');
  }
  if (Object.hasOwn(gatherers, method)) {
    return gatherers[method as keyof typeof gatherers](host, params as never);
  }
  if (!passedMethods.some((name) => name === method)) {
    throw new SalError('not_allowed', `The page may not call ${JSON.stringify(method)}.`);
  }
  return 'request_id' in params
    ? host.client.mutate(method as MutationName, params as never)
    : host.client.query(method as QueryName, params as never);
}
