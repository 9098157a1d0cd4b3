import { SalError } from '../base/errors.js';
import type { StatePaths } from '../base/state-paths.js';
import type { Handlers } from '../core/handlers.js';
import type { Methods, Params, Result } from '../protocol/methods.js';
import type { storageMethods } from '../protocol/storage.js';
import { tryLock } from '../storage/lock.js';
import { hasLedger } from '../storage/read-ledger.js';
import { leftInScratch } from '../storage/scratch.js';
import { finishSwap } from '../storage/swap.js';
import { backupHandlers } from '../upkeep/backup/handlers.js';
import { removeAll } from '../upkeep/retention/reclaim.js';
import { Retention } from '../upkeep/retention/retention.js';
import { Dispatcher } from './dispatch.js';
import { createCore } from './open-core.js';
import { asRefusal } from './open-storage.js';

/** Answers a request that frees space as a daemon would, while none runs. It starts no work, and never migrates. */
export async function serveOffline<Name extends keyof typeof storageMethods | 'db.reset'>(
  paths: StatePaths,
  name: Name,
  params: Params<Name>,
): Promise<Result<Name>> {
  const lock = tryLock(paths.daemonLock);
  if (!lock) {
    const hint = 'Try again in a moment, or stop it with `sal daemon stop --now`.';
    throw new SalError('unreachable', 'The daemon has the ledger, and is not answering.', hint);
  }
  try {
    finishSwap(paths.state);
    if (!hasLedger(paths)) {
      throw new SalError('not_found', `Nothing has run in ${paths.state} yet.`);
    }
    return (await dispatch(paths, name, params)) as Result<Name>;
  } catch (error) {
    throw asRefusal(paths, error);
  } finally {
    lock.release();
  }
}

async function dispatch(paths: StatePaths, name: string, params: object): Promise<unknown> {
  const core = createCore(paths);
  try {
    if (!('dry_run' in params && params.dry_run)) {
      await removeAll(core, leftInScratch(paths));
    }
    const handlers = { ...new Retention(core).handlers, ...backupHandlers(core) };
    const dispatcher = new Dispatcher(core, handlers as Handlers<Methods>);
    const { signal } = new AbortController();
    return await dispatcher.dispatch(name, params, { signal, gone: signal, progress() {} });
  } finally {
    core.files.close();
    core.ledger.close();
  }
}
