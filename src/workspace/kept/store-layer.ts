import { requireNoMounts } from '../../storage/mounts.js';
import type { FileContext } from '../context.js';
import { isWithin } from '../file-names.js';
import { type Layer, noPlaceFor } from '../layers.js';
import { confineLinks } from '../links.js';
import { readWhole } from '../read-steadily.js';
import { MentionFinder, saveMentions } from '../relocation/mentions.js';
import { plainName } from '../relocation/plain-name.js';
import { boundedListing } from '../root-budget.js';
import { type ScannedEntry, scanOwnTree } from '../scan.js';
import { requireWithinLimits } from '../size-budget.js';
import { type RunSecretValues, storeTree } from './store-tree.js';

/** Freezes what a root holds at one path, which may be nothing. `binaries` name that root, and can't be rewritten. */
export function storeLayer(context: FileContext, request: RunSecretValues & { root: string; path: string }) {
  const { root, path } = request;
  requireNoMounts(root);
  const entries = scanOwnTree(root, {
    ...boundedListing(context.limits),
    visit: (entry) => isWithin(path, entry.path) || isWithin(entry.path, path),
  });
  const blocked = entries.find((entry) => !isWithin(path, entry.path) && entry.type !== 'directory');
  if (blocked) {
    throw noPlaceFor(request, blocked.path);
  }
  requireWithinLimits(path, entries, context.limits);
  confineLinks(root, entries);
  const tree = { entries, read: (entry: ScannedEntry) => readWhole({ ...entry }) };
  const finder = new MentionFinder(root, tree, [plainName(context.paths, root)]);
  const stored = storeTree(context, entries, request, [finder]);
  const { mentions } = finder;
  const layer: Layer = { path, artifact: stored.artifact, madeIn: mentions.text.length > 0 ? root : null };
  if (layer.madeIn) {
    saveMentions(context.paths, layer.artifact, root, mentions);
  }
  return { ...stored, layer, isEmpty: !entries.some((entry) => entry.path === path), binaries: mentions.opaque };
}
