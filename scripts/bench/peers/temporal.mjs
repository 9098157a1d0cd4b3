import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { scratch } from '../support/host.mjs';
import { findProgram, startServer } from './programs.mjs';

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Temporal's single-process server on a synced SQLite file, with one worker that runs two commands at a time. */
export async function startTemporal() {
  const program = findProgram('temporal');
  const sdk = await import('@temporalio/client').catch(() => undefined);
  if (!program || !sdk) {
    return undefined;
  }
  const [home, port] = [scratch(), await freePort()];
  const address = `127.0.0.1:${port}`;
  const args = [
    ...['server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', String(port)],
    ...['--db-filename', join(home, 'temporal.db')],
    ...['--sqlite-pragma', 'journal_mode=WAL', '--sqlite-pragma', 'synchronous=FULL'],
    ...['--dynamic-config-value', 'frontend.enableServerVersionCheck=false'],
  ];
  const env = { HOME: home, TEMPORAL_VERSION_CHECK_DISABLED: '1' };
  const server = await startServer(program, args, env, () => sdk.Connection.connect({ address, connectTimeout: 1000 }));
  const { workflow } = new sdk.Client({ connection: server.probed });
  const execute = (command) =>
    workflow.execute('runCommand', { args: [command], taskQueue: 'bench', workflowId: randomUUID() });
  const workerArgs = [join(import.meta.dirname, 'temporal-worker.mjs'), address];
  const worker = await startServer(process.execPath, workerArgs, {}, () => execute('true'));
  const stop = async () => {
    await server.probed.close();
    await Promise.all([worker.stop(), server.stop()]);
  };
  return { pids: [server.pid, worker.pid], execute, stop };
}
