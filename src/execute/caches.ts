import { once } from 'node:events';
import { blockingAs } from '../runs/halt.js';
import { type Trouble, trouble } from '../runs/life/outcomes.js';
import { findCache, noteUse, recordLayer, type WantedCache, wantedCaches } from '../runs/root/stored-layers.js';
import type { Layer } from '../workspace/layers.js';
import { inCleanRoot } from './clean-root.js';
import { runCommand } from './commands.js';
import type { LiveAttempt } from './live-attempt.js';

/** The fills under way in this daemon, by source, path and key. Each emits `end`, whatever came of it. */
const fills = new Map<string, EventTarget>();

/** The plan's caches for its capture, or for a result of it. Those that aren't stored are filled, in order. */
export async function obtainCaches(attempt: LiveAttempt, result: string | null): Promise<Layer[] | Trouble> {
  const { core, binding } = attempt.run;
  const layers: Layer[] = [];
  for (const cache of await blockingAs('provisioning', wantedCaches(core, binding, result))) {
    const layer = await findOrFill(attempt, cache, { result, layers });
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
  for (let other = fills.get(name); other; other = fills.get(name)) {
    log.append(`[sal] cache ${cache.path}: waiting for another run to fill it\n`);
    await once(other, 'end', { signal: attempt.signal }).catch(() => attempt.signal.throwIfAborted());
  }
  const stored = findCache(core, occurrence, cache);
  log.append(`[sal] cache ${cache.path}: ${stored ? 'found' : 'filling'}\n`);
  if (stored) {
    return stored;
  }
  const own = new EventTarget();
  fills.set(name, own);
  try {
    return await inCleanRoot(attempt, ground, ({ root }) => fill(attempt, cache, root));
  } finally {
    fills.delete(name);
    own.dispatchEvent(new Event('end'));
  }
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
