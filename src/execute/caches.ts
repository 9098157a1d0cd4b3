import { UnderWay } from '../base/under-way.js';
import { blockingAs } from '../runs/halt.js';
import { type Trouble, trouble } from '../runs/life/outcomes.js';
import {
  type CacheBasis,
  findCache,
  noteUse,
  recordLayer,
  type WantedCache,
  wantedCaches,
} from '../runs/root/stored-layers.js';
import type { Layer } from '../workspace/layers.js';
import { inCleanRoot } from './clean-root.js';
import { runCommand } from './commands.js';
import type { LiveAttempt } from './live-attempt.js';

/** The fills under way in this daemon, by source, path and key. */
const fills = new UnderWay();

/** The plan's caches for its capture, or for a result of it. Those that aren't stored are filled, in order. */
export async function obtainCaches(attempt: LiveAttempt, basis: CacheBasis): Promise<Layer[] | Trouble> {
  const { core, binding } = attempt.run;
  const layers: Layer[] = [];
  for (const cache of await blockingAs('provisioning', wantedCaches(core, binding, basis))) {
    const layer = await findOrFill(attempt, cache, { ...basis, layers });
    if ('kind' in layer) {
      return layer;
    }
    layers.push(layer);
  }
  if (layers.length > 0) {
    await core.ledger.write(() => noteUse(core, layers));
  }
  return layers;
}

type Ground = Parameters<typeof inCleanRoot>[1];

async function findOrFill(attempt: LiveAttempt, cache: WantedCache, ground: Ground): Promise<Layer | Trouble> {
  const { core, occurrence, log } = attempt.run;
  const name = JSON.stringify([cache.source, cache.path, cache.keys.at(-1)]);
  const findOrMake = async () => {
    const stored = findCache(core, occurrence, cache);
    log.append(`[sal] cache ${cache.path}: ${stored ? 'found' : 'filling'}\n`);
    return stored ?? inCleanRoot(attempt, ground, ({ root }) => fill(attempt, cache, root));
  };
  if (fills.has(name)) {
    log.append(`[sal] cache ${cache.path}: waiting for another run to fill it\n`);
  }
  return fills.inTurn(name, attempt.signal, findOrMake);
}

/** It runs in a root of its own, so that a run sees the same whether or not it was the one to fill. */
async function fill(attempt: LiveAttempt, cache: WantedCache, root: string): Promise<Layer | Trouble> {
  const { core, log } = attempt.run;
  const { code, description } = await runCommand(attempt, { command: cache.fill, root });
  if (code !== 0) {
    return trouble('setup_failed', `The fill of the cache ${cache.path} ${description}.`);
  }
  const { layer, isEmpty, binaries } = await attempt.run.root.storeLayer(cache.path, root);
  if (isEmpty) {
    log.append(`[sal] cache ${cache.path}: the fill made nothing there\n`);
  }
  if (binaries.length > 0) {
    const names = binaries.slice(0, 3).join(', ');
    log.append(`[sal] cache ${cache.path}: binary files name the root that made them, which is gone: ${names}\n`);
  }
  await core.ledger.write(() =>
    recordLayer(core, { kind: 'cache', owner: cache.source, key: cache.keys.at(-1) }, layer),
  );
  return layer;
}
