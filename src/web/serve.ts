import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import type { Remote } from '../client/ssh.js';
import { converse } from './server/converse.js';
import { listen } from './server/listen.js';
import { WatchedHost } from './server/watched-host.js';

export { openInBrowser } from './server/open-browser.js';
export { remotesNamed } from './server/remotes.js';

export interface ServeOptions {
  state: string;
  remotes: Remote[];
  project: string;
  port?: number;
}

/** Serves the page until the process ends. Returns its address, whose fragment holds the token. */
export async function serveWeb({ state, remotes, project, port }: ServeOptions): Promise<string> {
  const token = randomBytes(24).toString('base64url');
  const hosts = [
    new WatchedHost(state, null, { id: '', name: hostname(), project }),
    ...remotes.map((remote) => new WatchedHost(state, remote, { id: remote.host, name: remote.host, project: null })),
  ];
  const origin = await listen({ port, token, onPage: (socket) => converse(socket, hosts) });
  for (const host of hosts) {
    host.watch();
  }
  // A signal that is left to its default skips the handlers of `exit`, which end each ssh.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.once(signal, () => process.exit(0));
  }
  return `${origin}/#token=${token}`;
}
