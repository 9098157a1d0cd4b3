import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** How to start Temporal's single-process server on a loopback port of its own, with a synced SQLite file in `home`. */
export async function devServer(home) {
  const port = await freePort();
  const args = [
    ...['server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', String(port)],
    ...['--db-filename', join(home, 'temporal.db')],
    ...['--sqlite-pragma', 'journal_mode=WAL', '--sqlite-pragma', 'synchronous=FULL'],
    ...['--dynamic-config-value', 'frontend.enableServerVersionCheck=false'],
  ];
  return { port, address: `127.0.0.1:${port}`, args, env: { HOME: home, TEMPORAL_VERSION_CHECK_DISABLED: '1' } };
}
