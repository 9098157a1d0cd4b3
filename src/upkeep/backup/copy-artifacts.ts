import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { crashPoint } from '../../base/crash-points.js';
import { codeOf, tolerating } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import { makeDirectory, publish, removeTree, syncPath } from '../../storage/durable.js';
import { Artifact, hasArtifact } from '../../workspace/artifacts.js';
import { artifactDirectory, manifestName, type Store, tarName } from '../../workspace/store/layout.js';
import { findManifest } from '../../workspace/store/manifest.js';
import { NeededContents } from '../../workspace/store/needed.js';
import { PackWriter } from '../../workspace/store/pack-writer.js';
import { Packs } from '../../workspace/store/packs.js';
import { Unreadable } from '../../workspace/store/read-span.js';
import { copyFile, shareFile } from './copy-files.js';

/** Reads artifacts against their hashes, and each content that they share once. */
export class ArtifactChecker {
  readonly #packs: Packs;
  readonly #sound = new Set<string>();

  /** It writes nothing, unless it is to mark damage. */
  constructor(
    private readonly store: Store,
    { marksDamage = false } = {},
  ) {
    this.#packs = new Packs(store.packs, marksDamage).refresh();
  }

  check(digest: string): void {
    new Artifact(this.store, digest, this.#packs).check(this.#sound);
  }

  isSound(digest: string): boolean {
    try {
      this.check(digest);
      return true;
    } catch (error) {
      if (['damaged', 'not_found'].includes(codeOf(error))) {
        return false;
      }
      throw error;
    }
  }
}

/**
 * Fills a new backup's store, and returns the artifacts that are lost or damaged, and so left out. One that `shares`
 * links whole packs. Any other gets one pack of its own, with nothing in it that its artifacts don't need.
 */
export function backUpArtifacts(from: Store, to: Store, digests: string[], options: BackUpOptions): string[] {
  const packs = new Packs(from.packs).refresh();
  const needed = new NeededContents(from, packs);
  const hashes = digests.flatMap((digest, done) => {
    options.onProgress(done);
    unlessGone(() => copyManifest(from, to, digest, options.shares ? shareFile : copyFile));
    return needed.add(digest);
  });
  if (hashes.length > 0) {
    makeDirectory(to.packs);
    if (options.shares) {
      const holders = new Set(hashes.flatMap((hash) => packs.placesOf(hash).map(({ pack }) => pack)));
      for (const { path, name } of holders) {
        unlessGone(() => shareFile(path, join(to.packs, name)));
      }
      syncPath(to.packs);
    }
    // A backup that shares nothing lacks every content. One that shares lacks those of a pack pruned meanwhile.
    const linked = new Packs(to.packs).refresh();
    const lacking = hashes.filter((hash) => linked.placesOf(hash).length === 0);
    copyContents(packs, lacking, to.packs, to.packs);
  }
  const checker = new ArtifactChecker(to);
  const missing = digests.filter((digest) => !checker.isSound(digest));
  for (const digest of missing) {
    removeTree(artifactDirectory(to, digest));
  }
  syncPath(to.artifacts);
  return missing;
}

interface BackUpOptions {
  shares: boolean;
  onProgress(done: number): void;
}

/** Adds what is absent and replaces what is damaged. Neither matters to the present ledger, should it stay. */
export function restoreArtifacts(from: Store, to: Store, digests: string[], scratch: string): void {
  const work = join(scratch, newId('restore'));
  for (const directory of [to.artifacts, work]) {
    makeDirectory(directory);
  }
  try {
    const checker = new ArtifactChecker(to);
    const lacking = digests.filter((digest) => !hasArtifact(to, digest) || !checker.isSound(digest));
    restoreContents(from, to, lacking, work);
    for (const digest of lacking) {
      const destination = artifactDirectory(to, digest);
      copyManifest(from, { artifacts: work }, digest, copyFile);
      if (existsSync(destination)) {
        renameSync(destination, join(work, newId('damaged')));
      }
      publish(artifactDirectory({ artifacts: work }, digest), destination);
      crashPoint('restore-merging');
    }
  } finally {
    removeTree(work);
  }
}

function restoreContents(from: Store, to: Store, digests: string[], work: string): void {
  const [backedUp, present] = [new Packs(from.packs).refresh(), new Packs(to.packs).refresh()];
  const needed = new NeededContents(from, backedUp);
  const isPresent = (hash: string) => present.placesOf(hash).some((place) => !present.faultAt(place));
  const hashes = digests.flatMap((digest) => needed.add(digest));
  if (hashes.length > 0) {
    makeDirectory(to.packs);
    present.syncNames();
    copyContents(
      backedUp,
      hashes.filter((hash) => !isPresent(hash)),
      to.packs,
      work,
    );
  }
}

/** Writes those that can be read as one durable pack. It is built in `work`. */
function copyContents(from: Packs, hashes: string[], directory: string, work: string): void {
  const pack = new PackWriter(() => join(work, newId('pack')));
  try {
    for (const hash of hashes) {
      try {
        pack.begin();
        from.copy(hash, pack.write);
        pack.keep(hash);
      } catch (error) {
        if (!(error instanceof Unreadable)) {
          throw error;
        }
      }
    }
    if (!pack.isEmpty) {
      pack.seal();
      pack.moveInto(directory);
      syncPath(directory);
    }
  } finally {
    pack.close();
  }
}

/** A version 1 artifact has its tar beside its manifest. */
function copyManifest(from: Store, to: Pick<Store, 'artifacts'>, digest: string, copy: typeof copyFile): void {
  const destination = artifactDirectory(to, digest);
  mkdirSync(destination, { mode: 0o700 });
  for (const name of findManifest(from, digest)?.version === 1 ? [tarName, manifestName] : [manifestName]) {
    copy(join(artifactDirectory(from, digest), name), join(destination, name));
  }
  syncPath(destination);
}

/** One lost file is no reason to go without a backup of the rest. */
function unlessGone(copy: () => void): void {
  tolerating(['ENOENT'], copy);
}
