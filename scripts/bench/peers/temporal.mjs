import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { devServer } from '../../../test/rigs/temporal/dev-server.mjs';
import { scratch } from '../support/host.mjs';
import { findProgram, startServer } from './programs.mjs';

/** Temporal's single-process server on a synced SQLite file, with one worker that runs two commands at a time. */
export async function startTemporal() {
  const program = findProgram('temporal');
  const sdk = await import('@temporalio/client').catch(() => undefined);
  if (!program || !sdk) {
    return undefined;
  }
  const { address, args, env } = await devServer(scratch());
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
