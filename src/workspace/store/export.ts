import { SalError } from '../../base/errors.js';
import { Artifact } from '../artifacts.js';
import type { Store } from './layout.js';
import { Packs } from './packs.js';
import type { Write } from './read-span.js';
import { endBytes, tarHeader, tarPadding } from './tar-writer.js';

/** Writes an artifact as one ordinary tar. It only reads the store. */
export function exportArtifact(store: Store, digest: string, write: Write) {
  const artifact = new Artifact(store, digest, new Packs(store.packs).refresh());
  const { entries, base, deleted } = artifact.manifest;
  for (const entry of entries) {
    write(tarHeader(entry));
    if (entry.type === 'file') {
      let left = entry.size;
      artifact.copy(entry, (bytes) => {
        left -= bytes.length;
        // Bytes past the size in its header would be read as further members.
        if (left >= 0) {
          write(bytes);
        }
      });
      if (left !== 0) {
        throw new SalError(
          'damaged',
          `The artifact ${digest} is damaged: ${JSON.stringify(entry.path)} has another size than is listed.`,
        );
      }
      write(tarPadding(entry.size));
    }
  }
  write(Buffer.alloc(endBytes));
  return { digest, entries: entries.length, base: base ?? null, deleted: deleted ?? [] };
}
