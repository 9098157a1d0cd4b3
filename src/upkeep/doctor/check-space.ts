import { existsSync, statfsSync } from 'node:fs';
import { messageOf } from '../../base/errors.js';
import { formatBytes } from '../../base/quantities.js';
import type { StatePaths } from '../../base/state-paths.js';
import { isLackOfSpace } from '../../storage/durable.js';
import { hasReserve, probeWrite } from '../../storage/reserve.js';
import { fault, fine, type Verdict, warning } from './finding.js';

const lowShare = 0.05;
const ampleBytes = 1024 ** 3;
const fewInodes = 1000;
const freeSome = 'See `sal du`, then free space with `sal prune` or `sal cancel --discard ID`.';

export function checkSpace(paths: StatePaths): Verdict[] {
  if (!existsSync(paths.state)) {
    return [fine(`${paths.state} has not been made yet.`)];
  }
  try {
    probeWrite(paths.state);
  } catch (error) {
    const repair = 'Look at the kernel log and the permissions, repair the filesystem, then restart the service.';
    const remedy = isLackOfSpace(error) ? `${freeSome} Then restart the service.` : repair;
    return [fault(`A test write to ${paths.state} failed: ${messageOf(error)}.`, remedy)];
  }
  const { bavail, bsize, blocks, files, ffree } = statfsSync(paths.state);
  const free = `${formatBytes(bavail * bsize)} of ${formatBytes(blocks * bsize)} is free`;
  if (bavail < blocks * lowShare && bavail * bsize < ampleBytes) {
    return [warning(`Only ${free}.`, freeSome)];
  }
  // A filesystem that has no fixed number of inodes reports none.
  if (files > 0 && ffree < fewInodes) {
    return [warning(`Only ${ffree} inodes are free.`, freeSome)];
  }
  if (existsSync(paths.ledger) && !hasReserve(paths)) {
    return [
      warning(`${free}, but none is in reserve for a full disk.`, 'The next start of the daemon sets some aside.'),
    ];
  }
  return [fine(`A test write worked, and ${free}.`)];
}
