import { statSync } from 'node:fs';
import { join } from 'node:path';
import { crashPoint } from '../../base/crash-points.js';
import { codeOf } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import { freeBytes, isLackOfSpace } from '../../storage/durable.js';
import { removeFile } from '../../storage/removal.js';
import type { FileContext } from '../context.js';
import { retiredName, storedDigests } from './layout.js';
import { NeededContents } from './needed.js';
import { packedBytes } from './pack-index.js';
import { PackWriter } from './pack-writer.js';
import { type Pack, Packs, type Place } from './packs.js';
import { closeStoredFiles } from './read-span.js';
import { type PackUse, planSweep } from './sweep-plan.js';

type Use = PackUse & { pack: Pack };

/** What a rewrite leaves free, so that it is never the reason why a run finds the disk full. */
const marginBytes = 8 * 1024 * 1024;

/**
 * Frees the packed contents that no stored artifact needs, and returns their bytes. Given `without`, it only works
 * out what would be freed if those artifacts were gone.
 */
export function sweepPacks(context: FileContext, { without }: { without?: string[] }): number {
  const sweep = new Sweep(context, new Set(without));
  const groups = planSweep(sweep.uses());
  const freed = without ? groups.flat() : groups.flatMap((group) => sweep.remove(group));
  return freed.reduce((sum, { bytes, liveBytes }) => sum + Math.max(0, bytes - liveBytes), 0);
}

class Sweep {
  readonly #packs: Packs;
  readonly #needed: NeededContents;
  /** Listed before the artifacts are, so that a pack is hardly ever judged without the manifest that came with it. */
  readonly #judged: Pack[];

  constructor(
    private readonly context: FileContext,
    private readonly leftOut: Set<string>,
  ) {
    this.#packs = Packs.ofState(context.paths).refresh();
    this.#judged = this.#packs.all;
    this.#needed = new NeededContents(context.paths, this.#packs);
    this.#mark();
  }

  uses(): Use[] {
    // What an unreadable index listed is unknown, so its pack stays for as long as anything is missed.
    const isAnyLost = () => [...this.#needed.hashes].some((hash) => this.#packs.placesOf(hash).length === 0);
    return (this.#needed.isUncertain ? [] : this.#judged)
      .filter(({ index }) => index.count > 0 || !isAnyLost())
      .map((pack) => {
        const served = this.#neededIn(pack).filter((place) => this.#packs.placesOf(hashOf(place))[0]?.pack === pack);
        const liveBytes = served.reduce((sum, { record }) => sum + packedBytes(pack.index.spanAt(record).size), 0);
        const bytes = statSync(pack.path, { throwIfNoEntry: false })?.size ?? 0;
        return { pack, bytes, liveBytes, isRetired: pack.isRetired };
      });
  }

  /** Returns those that are gone. A crash at any point leaves every needed content in some pack. */
  remove(group: Use[]): Use[] {
    const liveBytes = group.reduce((sum, use) => sum + use.liveBytes, 0);
    if (liveBytes > 0 && freeBytes(this.#packs.directory) < liveBytes + marginBytes) {
      return [];
    }
    const retired = this.#rescue(group) ? group.filter(({ pack }) => this.#retire(pack)) : [];
    crashPoint('packs-retired');
    // A capture may have come to rely on one of them before it was retired. The next sweep moves what it needs.
    this.#mark();
    this.#packs.refresh().syncNames();
    const isSpent = ({ pack }: Use) => this.#neededIn(pack).every((place) => this.#packs.has(hashOf(place)));
    const spent = this.#needed.isUncertain ? [] : retired.filter(isSpent);
    closeStoredFiles();
    for (const { pack } of spent) {
      removeFile(join(this.#packs.directory, retiredName(pack.name)));
    }
    return spent;
  }

  #mark(): void {
    for (const digest of storedDigests(this.context.paths).filter((each) => !this.leftOut.has(each))) {
      this.#needed.add(digest);
    }
  }

  #neededIn(pack: Pack): Place[] {
    const places = Array.from({ length: pack.index.count }, (_, record) => ({ pack, record }));
    return places.filter((place) => this.#needed.hashes.has(hashOf(place)));
  }

  /** Copies the needed contents that have no sound copy outside the group to a new pack. False if there is no room. */
  #rescue(group: Use[]): boolean {
    const { paths, temporary } = this.context;
    const leaving = new Set(group.map(({ pack }) => pack.name));
    const stays = (place: Place) =>
      !leaving.has(place.pack.name) && !place.pack.isRetired && !this.#packs.faultAt(place);
    const rescued = new PackWriter(() => temporary(join(paths.scratch, newId('pack'))));
    try {
      for (const place of group.flatMap(({ pack }) => this.#neededIn(pack))) {
        const hash = hashOf(place);
        if (!rescued.has(hash) && !this.#packs.placesOf(hash).some(stays)) {
          rescued.begin();
          if (!this.#packs.faultAt(place, rescued.write)) {
            rescued.keep(hash);
          }
        }
      }
      if (!rescued.isEmpty) {
        rescued.seal();
        rescued.moveInto(paths.packs);
      }
      return true;
    } catch (error) {
      if (!isLackOfSpace(error)) {
        throw error;
      }
      return false;
    } finally {
      rescued.close();
    }
  }

  /** False if there is no room for the new name. A pack that is gone was retired by a read that found it damaged. */
  #retire({ name }: Pack): boolean {
    try {
      this.#packs.retire(name);
      return true;
    } catch (error) {
      if (!isLackOfSpace(error) && codeOf(error) !== 'ENOENT') {
        throw error;
      }
      return codeOf(error) === 'ENOENT';
    }
  }
}

function hashOf({ pack, record }: Place): string {
  return pack.index.hashAt(record);
}
