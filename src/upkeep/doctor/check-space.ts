import { existsSync, statfsSync } from 'node:fs';
import { messageOf } from '../../base/errors.js';
import { formatBytes } from '../../base/quantities.js';
import type { StatePaths } from '../../base/state-paths.js';
import { isLackOfSpace } from '../../storage/durable.js';
import { hasReserve, probeWrite } from '../../storage/reserve.js';
import { freeSome, spaceProblems } from '../health/problems.js';
import { fault, fine, type Verdict, warning } from './finding.js';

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
  const [shortage] = spaceProblems(paths.state);
  if (shortage) {
    return [warning(shortage.message, shortage.remedy)];
  }
  const { bavail, bsize, blocks } = statfsSync(paths.state);
  const free = `${formatBytes(bavail * bsize)} of ${formatBytes(blocks * bsize)} is free`;
  if (existsSync(paths.ledger) && !hasReserve(paths)) {
    return [
      warning(`${free}, but none is in reserve for a full disk.`, 'The next start of the daemon sets some aside.'),
    ];
  }
  return [fine(`A test write worked, and ${free}.`)];
}
