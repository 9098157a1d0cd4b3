import { join } from 'node:path';
import type { StatePaths } from '../base/state-paths.js';
import { listDirectory } from './list-directory.js';

/** An id from `newId` (not a timestamp of the same length), a patch, a file that was being read, or a rehearsal. */
const scratchName =
  /^([a-z-]+[_-](?!\d+$)[0-9a-hjkmnp-tv-z]{12}|v1_[0-9a-f]{64}\w*\.patch|file_[0-9a-f]{64}|rehearsal-\w{6})$/;

/** What sal has left in its scratch directory. After `--state ~`, or by a link, that is also a person's own `tmp`. */
export function leftInScratch({ scratch }: StatePaths): string[] {
  return listDirectory(scratch).flatMap((name) => (scratchName.test(name) ? join(scratch, name) : []));
}
