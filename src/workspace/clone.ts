import * as fs from 'node:fs';
import { codeOf } from '../base/errors.js';
import { removeFile } from '../storage/removal.js';
import type { Entry } from './entries.js';
import { onDisk } from './file-names.js';
import { readSteadily } from './read-steadily.js';
import { scanEntry } from './scan.js';
import type { Unpack } from './tree-writer.js';
import { secondsOf } from './unpack.js';

/** A smaller file is written faster than it is cloned. */
const leastBytes = 64 * 1024;

/**
 * Has large files share their blocks with the source's, where those still hold the captured bytes and the filesystem
 * can clone, as XFS and btrfs can. Node can't clone on macOS. All other entries are left to `unpack`.
 */
export function cloningFrom(source: string, unpack: Unpack): Unpack {
  let canClone = true;
  return (entry, location) => {
    if (!canClone || entry.size < leastBytes) {
      return unpack(entry, location);
    }
    try {
      if (clone(`${source}/${entry.path}`, entry, onDisk(location))) {
        return fs.lstatSync(onDisk(location));
      }
    } catch (error) {
      canClone = !['ENOTSUP', 'EXDEV', 'ENOSYS', 'ENOTTY', 'EINVAL'].includes(codeOf(error));
    }
    removeFile(onDisk(location));
    return unpack(entry, location);
  };
}

/** The original is hashed, since its bytes are in memory and the clone's are not. Its stamp shows that they agree. */
function clone(from: string, entry: Entry, location: fs.PathLike): boolean {
  const original = scanEntry(entry.path, from);
  if (original?.type !== 'file' || original.size !== entry.size || original.mtime_ms !== entry.mtime_ms) {
    return false;
  }
  const { stamp } = original;
  fs.copyFileSync(onDisk(from), location, fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE_FORCE);
  readSteadily(original);
  fs.chmodSync(location, entry.mode);
  fs.utimesSync(location, secondsOf(entry), secondsOf(entry));
  return original.stamp === stamp && original.sha256 === entry.sha256;
}
