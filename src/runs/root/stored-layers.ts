import { digestOf } from '../../base/digest.js';
import type { Core } from '../../core/core.js';
import { originOf } from '../../drafts/binding.js';
import { type Cache, layerPathsOf } from '../../protocol/plan.js';
import type { Binding, Occurrence } from '../../protocol/records.js';
import { hasArtifact } from '../../workspace/artifacts.js';
import type { CleanRequest } from '../../workspace/clean-root.js';
import type { Layer } from '../../workspace/layers.js';

/* The ledger's caches and carried paths. A layer that is found here is held until the run that asked is resolved. */

type Asker = Pick<Occurrence, 'root' | 'definition_id'>;

interface Row {
  kind: 'cache' | 'left';
  owner: string;
  key?: string;
}

/** One of a plan's caches, with the keys that it may be stored under. */
export interface WantedCache extends Cache {
  source: string;
  /** A fill is stored under the last. */
  keys: string[];
}

/** What a fill sees besides the capture. */
export type CacheBasis = Pick<CleanRequest, 'result' | 'withoutGuarded'>;

/** A forbidden change must not prepare a reply's root: what it made there would outlast its being put back. */
export function startingBasis({ reply }: Binding): CacheBasis {
  return { result: reply?.start?.result ?? null, withoutGuarded: true };
}

const selectLayers = 'SELECT path, artifact, made_in AS madeIn FROM layers';
const lineageOf = (definition: string) => `(SELECT lineage_id FROM definitions WHERE id = ${definition})`;

/**
 * The caches for a run's capture, or for a result of it. A fill that sees more of a step's work than new key files
 * might be bent by it, so what it makes is kept for that very result alone.
 */
export async function wantedCaches(
  core: Core,
  binding: Binding,
  { result, withoutGuarded }: CacheBasis,
): Promise<WantedCache[]> {
  const { caches = [], deliverables, protect, only } = binding.plan;
  const origin = originOf(binding);
  if (!origin || caches.length === 0) {
    return [];
  }
  const found = await core.files.run('findKeyFiles', {
    origin,
    result,
    patterns: caches.map((cache) => cache.key_files),
    guards: withoutGuarded ? { deliverables, protect, only, layered: layerPathsOf(binding.plan) } : undefined,
  });
  return found.map(({ digest, areAllThatChanged, isPartial }, index) => {
    const cache = caches[index] as Cache;
    const key = digestOf([cache.fill, binding.executor, digest]);
    const ofResult = digestOf(isPartial ? [key, result, 'unguarded'] : [key, result]);
    return { ...cache, source: origin.source, keys: areAllThatChanged ? [key] : [key, ofResult] };
  });
}

export function findCache(core: Core, asker: Asker, { source, path, keys }: WantedCache): Layer | undefined {
  const sql = `${selectLayers} WHERE kind = 'cache' AND owner = ? AND path = ? AND key = ?`;
  const stored = keys.flatMap((key) => core.ledger.get<Layer>(sql, source, path, key) ?? []);
  return holdSound(core, asker, stored).sound[0];
}

/** What the last successful run of a schedule left at those of `paths` that it carried. */
export function findCarried(core: Core, asker: Asker, paths: string[] = []): { sound: Layer[]; damaged: Layer[] } {
  const sql = `${selectLayers} WHERE kind = 'carried' AND owner = ${lineageOf('?')}`;
  const stored = paths.length > 0 ? core.ledger.all<Layer>(sql, asker.definition_id) : [];
  return holdSound(
    core,
    asker,
    stored.filter(({ path }) => paths.includes(path)),
  );
}

/** Those of a run's layers that need no fill. */
export async function storedLayers(core: Core, asker: Asker, binding: Binding): Promise<Layer[]> {
  const caches = await wantedCaches(core, binding, startingBasis(binding));
  return [
    ...caches.flatMap((cache) => findCache(core, asker, cache) ?? []),
    ...findCarried(core, asker, binding.plan.carry).sound,
  ];
}

/** Inside a write. */
export function recordLayer({ ledger, clock }: Core, { kind, owner, key = '' }: Row, layer: Layer): void {
  ledger.run(
    `INSERT OR REPLACE INTO layers (kind, owner, path, key, artifact, made_in, used_at)
     VALUES (:kind, :owner, :path, :key, :artifact, :madeIn, :now)`,
    { kind, owner, key, ...layer, now: clock.now() },
  );
}

/** Inside a write: keeps caches from expiring. */
export function noteUse({ ledger, clock }: Core, layers: Layer[]): void {
  for (const { artifact } of layers) {
    ledger.run('UPDATE layers SET used_at = ? WHERE artifact = ?', clock.now(), artifact);
  }
}

/** Inside the write in which a schedule's run succeeds: what it left is what the next one gets. A test hands nothing on. */
export function handOn({ ledger }: Core, { id, definition_id }: Occurrence): void {
  const isTest = 'EXISTS (SELECT 1 FROM reservations WHERE occurrence_id = :id AND is_test)';
  const lineage = lineageOf(':definition_id');
  const values = { id, definition_id };
  ledger.run(`DELETE FROM layers WHERE kind = 'carried' AND owner = ${lineage} AND NOT ${isTest}`, values);
  ledger.run(
    `UPDATE layers SET kind = 'carried', owner = ${lineage} WHERE kind = 'left' AND owner = :id AND NOT ${isTest}`,
    values,
  );
}

function holdSound({ paths, holds }: Core, { root }: Asker, layers: Layer[]) {
  const sound = layers.filter(({ artifact }) => hasArtifact(paths, artifact));
  for (const { artifact } of sound) {
    holds.keepResult(root, artifact);
  }
  return { sound, damaged: layers.filter((layer) => !sound.includes(layer)) };
}
