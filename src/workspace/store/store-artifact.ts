import { join } from 'node:path';
import { SalError } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import { rememberManifest } from '../artifacts.js';
import type { FileContext } from '../context.js';
import { totalBytes } from '../entries.js';
import { readSteadily } from '../read-steadily.js';
import type { ScannedEntry } from '../scan.js';
import { manifestDigest, type PagedManifest, type Particulars, timesDigest } from './manifest.js';
import { ManifestWriter } from './manifest-writer.js';
import { PackWriter } from './pack-writer.js';
import { Packs } from './packs.js';
import { asStored, paginate } from './pages.js';

/** Sees the files that are read. A file that changed as it was read begins again. */
export interface Inspector {
  begin(entry: ScannedEntry): void;
  inspect(piece: Buffer): void;
}

export interface Storing {
  /** In path order. A file that is read gets its hash set. */
  entries: ScannedEntry[];
  particulars: Particulars;
  inspectors: Inspector[];
  /** Files that the inspectors must see even if the store has their content. */
  mustRead?(file: ScannedEntry): boolean;
}

export interface Stored {
  digest: string;
  /** The artifact that has a capture's own mtimes, where `digest` was first stored with others. */
  times?: string;
  /** Whether `digest` was stored already. */
  reused: boolean;
}

const mostTries = 5;

/** The files that storing them may add to the store. */
export function mayBeNew({ paths }: FileContext, entries: ScannedEntry[]): ScannedEntry[] {
  const packs = Packs.ofState(paths).refresh();
  return entries.filter(({ type, sha256 }) => type === 'file' && !(sha256 && packs.has(sha256)));
}

/**
 * Stores the contents that the store lacks as a pack, and a manifest unless there is one. Returns once a record may
 * refer to the artifact.
 *
 * Pruning retires a pack, looks for new manifests, and only then removes it. This names its manifest, and only then
 * looks whether a pack was retired. So one of the two always sees the other, and neither needs a lock.
 */
export function storeArtifact(context: FileContext, request: Storing): Stored {
  const packs = Packs.ofState(context.paths);
  for (let tries = 1; tries <= mostTries; tries++) {
    const { stored, pages } = storeOnce(context, packs.refresh(), request);
    packs.refresh();
    const isKept = (hash?: string) => hash === undefined || packs.has(hash);
    if (pages.every(isKept) && request.entries.every(({ sha256 }) => isKept(sha256))) {
      packs.syncNames();
      return stored;
    }
  }
  throw new SalError('conflict', `The packs in ${packs.directory} keep being removed.`, 'Try again.');
}

function storeOnce(context: FileContext, packs: Packs, request: Storing): { stored: Stored; pages: string[] } {
  const { entries, particulars } = request;
  const pack = new PackWriter(() => context.temporary(join(context.paths.scratch, newId('pack'))));
  const manifests = new ManifestWriter(context, packs);
  try {
    packFiles(context, packs, pack, request);
    const digest = manifestDigest({ ...particulars, entries });
    const pages = paginate(entries);
    const hashes = pages.map(({ hash }) => hash);
    const first = manifests.find(digest);
    const hasOwnTimes = first !== undefined && !(first.version === 2 && first.pages.join() === hashes.join());
    const reused = first !== undefined;
    // The times of a result matter to nothing: its files are written with the present time.
    const isResult = particulars.base !== undefined;
    const needed = hasOwnTimes && isResult ? [] : pages;
    for (const { hash, bytes } of needed.filter((page) => !packs.has(page.hash) && !pack.has(page.hash))) {
      pack.add(hash, bytes);
    }
    const times = hasOwnTimes && !isResult ? timesDigest(digest, hashes) : undefined;
    const existing = times ? manifests.find(times) : first;
    const name = times ? { digest: times, tree: digest } : { digest };
    const fresh: PagedManifest = { version: 2, ...name, ...particulars, pages: hashes, added_bytes: pack.bytes };
    if (!existing) {
      manifests.stage(fresh);
    }
    if (!pack.isEmpty) {
      pack.seal();
      pack.moveInto(packs.directory);
    }
    if (!manifests.publish()) {
      // Another thread stored the same tree first, perhaps with other times.
      return storeOnce(context, packs.refresh(), { ...request, mustRead: undefined });
    }
    if (!isResult) {
      rememberManifest(JSON.stringify(existing ?? fresh), () => entries.map(asStored));
    }
    return { stored: { digest, times, reused }, pages: needed.map(({ hash }) => hash) };
  } finally {
    pack.close();
    manifests.close();
  }
}

function packFiles(context: FileContext, packs: Packs, pack: PackWriter, { entries, inspectors, mustRead }: Storing) {
  const isStored = ({ sha256 }: ScannedEntry) => sha256 !== undefined && (pack.has(sha256) || packs.has(sha256));
  const files = entries.filter((entry) => entry.type === 'file' && (!isStored(entry) || mustRead?.(entry)));
  const total = totalBytes(files);
  let done = 0;
  for (const file of files) {
    context.progress('storing', Math.min(done, total), total);
    readSteadily(file, {
      begin() {
        for (const inspector of inspectors) {
          inspector.begin(file);
        }
        pack.begin();
      },
      write(bytes) {
        for (const inspector of inspectors) {
          inspector.inspect(bytes);
        }
        pack.write(bytes);
      },
    });
    if (!isStored(file)) {
      pack.keep(file.sha256 as string);
    }
    done += file.size;
  }
}
