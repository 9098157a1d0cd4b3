import { Worker } from 'node:worker_threads';
import { codeOf, messageOf } from '../../base/errors.js';
import { Implementations, type Invocation } from './implementations.js';

/* The entry point of a plugin's process, whose working directory is the plugin's folder. */

export type Request = { greet: true } | { load: string[] } | { invoke: Invocation };
export type Reply = { value?: unknown; error?: string; isHostFault?: boolean };

let implementations: Implementations | undefined;

async function answer(request: Request): Promise<unknown> {
  if ('load' in request) {
    implementations = new Implementations(process.cwd(), request.load);
    return implementations.describe();
  }
  return 'invoke' in request && implementations?.invoke(request.invoke);
}

/** Taken away from plugins, so that a library which reports to its parent can't be mistaken for a reply. */
const send = process.send?.bind(process) as (reply: Reply) => void;
process.send = undefined;

function fail(error: unknown): void {
  const code = codeOf(error) || codeOf((error as Error | undefined)?.cause);
  send({ error: messageOf(error), isHostFault: /^(ENOSPC|EDQUOT|EIO|SQLITE_(FULL|IOERR|BUSY))/.test(code) });
}

process.on('message', async (request: Request) => {
  try {
    send({ value: await answer(request) });
  } catch (error) {
    fail(error);
  }
});
const endGroup = () => process.kill(-process.pid, 'SIGKILL');
process.on('disconnect', endGroup);

// Code that hangs never hears the disconnection, so a second thread watches a pipe that the parent holds open.
const watchdog = `new (require('node:net').Socket)({ fd: 4 }).on('close', () => process.kill(-process.pid, 9)).resume()`;
new Worker(watchdog, { eval: true }).on('error', endGroup);
