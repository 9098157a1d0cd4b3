import { requireNoMounts } from '../storage/mounts.js';
import { Captured, type Origin } from './captured.js';
import type { FileContext } from './context.js';
import { rootDigest } from './entries.js';
import type { Layer } from './layers.js';
import { confineLinks } from './links.js';
import { Relocation } from './relocation/relocation.js';
import { type ResultPatterns, ResultRules } from './result-rules.js';
import type { ScannedEntry } from './scan.js';
import { scanRoot } from './scan-root.js';

export interface RootRequest {
  root: string;
  origin: Origin;
  patterns: ResultPatterns;
  /** What it was given besides its capture. */
  layers?: Layer[];
  /** What was written from this time on is synced. */
  changedSince?: number;
}

/** A root as it stands, beside the capture that it was made from. */
export interface RootView {
  captured: Captured;
  rules: ResultRules;
  relocation: Relocation;
  /** The digest of the files as they are on the disk. */
  digest: string;
  /** The entries as they would be in the source: nothing in them leads to this root. */
  entries: ScannedEntry[];
}

/** `beforeHashing` may refuse the root by its listing. */
export function viewRoot(
  context: FileContext,
  { root, origin, patterns, changedSince }: RootRequest,
  beforeHashing?: (entries: ScannedEntry[], view: Pick<RootView, 'captured' | 'rules'>) => void,
): RootView {
  // A mount hides files, which would pass for deleted, and shows others, which no result would hold.
  requireNoMounts(root);
  const captured = new Captured(context.paths, origin);
  const rules = new ResultRules(captured, patterns);
  const entries = scanRoot(context, root, {
    changedSince,
    isSensitive: rules.isSensitive,
    beforeHashing: (listed) => beforeHashing?.(listed, { captured, rules }),
  });
  const digest = rootDigest(entries);
  const relocation = new Relocation(captured, root);
  relocation.undo(entries, rules.counts);
  confineLinks(root, entries);
  return { captured, rules, relocation, digest, entries };
}
