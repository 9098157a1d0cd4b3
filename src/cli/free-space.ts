import { existsSync } from 'node:fs';
import { SalError } from '../base/errors.js';
import { isDenied } from '../client/access.js';
import type { Params, Result } from '../protocol/methods.js';
import type { storageMethods } from '../protocol/storage.js';
import type { Context } from './context.js';

/** Sends a request that frees space to the daemon or, if none runs, carries it out in this process. */
export async function freeSpace<Name extends keyof typeof storageMethods | 'db.reset'>(
  cli: Context,
  name: Name,
  params: Params<Name>,
): Promise<Result<Name>> {
  try {
    await cli.client.hello();
  } catch (error) {
    const isDown = error instanceof SalError && error.code === 'unreachable' && !isDenied(error);
    if (!isDown || !existsSync(cli.paths.state)) {
      throw error;
    }
    return (await import('../daemon/offline.js')).serveOffline(cli.paths, name, params);
  }
  return cli.mutate(name, params);
}
