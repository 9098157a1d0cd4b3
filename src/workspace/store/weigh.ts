import { diskUse } from '../../storage/disk-use.js';
import type { FileContext } from '../context.js';
import { artifactDirectory } from './layout.js';
import { findManifest } from './manifest.js';
import { NeededContents } from './needed.js';
import { packedBytes } from './pack-index.js';
import { Packs } from './packs.js';

/** The bytes that each artifact takes beyond those before it. */
export function weighArtifacts({ paths }: FileContext, { digests }: { digests: string[] }): number[] {
  const packs = Packs.ofState(paths).refresh();
  const needed = new NeededContents(paths, packs);
  const bytesOf = (hash: string) => {
    const [place] = packs.placesOf(hash);
    return place ? packedBytes(place.pack.index.spanAt(place.record).size) : 0;
  };
  return digests.map((digest) =>
    needed.add(digest).reduce((sum, hash) => sum + bytesOf(hash), diskUse(artifactDirectory(paths, digest))),
  );
}

/** The bytes of some other files, and those that storing some artifacts added. It reads no pack. */
export function weighAdded({ paths }: FileContext, request: { files: string[]; digests: string[] }): number {
  const trees = [...request.files, ...request.digests.map((digest) => artifactDirectory(paths, digest))];
  const packed = request.digests
    .map((digest) => findManifest(paths, digest))
    .map((stored) => (stored?.version === 2 && Number.isSafeInteger(stored.added_bytes) ? stored.added_bytes : 0));
  return [...trees.map((path) => diskUse(path)), ...packed].reduce((sum, bytes) => sum + bytes, 0);
}
