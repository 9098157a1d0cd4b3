import { Captured, type Origin } from './captured.js';
import { cloningFrom } from './clone.js';
import type { FileContext } from './context.js';
import type { Entry } from './entries.js';
import { type Layer, Layered } from './layers.js';
import { remove } from './reclaim.js';
import { requireSpace } from './size-budget.js';
import { beginTree } from './spares/reuse.js';
import { unpackEntry } from './unpack.js';

export interface RootPlan {
  origin: Origin;
  layers?: Layer[];
  /** The name that it will have. Without one, its generated files go on naming the source. */
  root?: string;
}

/** Builds a synced root in scratch, from a spare if there is one. Returns where it is, and what it holds. */
export function buildRoot(context: FileContext, { origin, layers, root }: RootPlan) {
  const layered = new Layered(new Captured(context.paths, origin), layers);
  const tree = beginTree(context, origin.source, layered.entries);
  try {
    const missing = layered.entries.filter(({ path }) => !tree.present.has(path));
    requireSpace(context.paths, missing);
    const unpack = cloningFrom(origin.source, (entry, place) => unpackEntry(layered.artifactOf(entry), entry, place));
    tree.write(layered.entries, unpack);
    const hashes = root === undefined ? new Map<string, string>() : layered.relocate(tree.top, root);
    for (const path of hashes.keys()) {
      tree.touch(path);
    }
    const entries = withHashes(layered.entries, hashes);
    tree.finish(origin.source, entries);
    return { directory: tree.top, entries };
  } catch (error) {
    remove(context, { path: tree.top });
    throw error;
  }
}

export function withHashes(entries: Entry[], hashes: Map<string, string>): Entry[] {
  return entries.map((entry) => (hashes.has(entry.path) ? { ...entry, sha256: hashes.get(entry.path) } : entry));
}
