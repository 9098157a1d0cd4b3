import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { realPath } from '../base/state-paths.js';
import { isWithin } from './file-names.js';
import type { ScannedEntry } from './scan.js';

/**
 * Turns each link that would lead from a root back into the source into one that stays in the root.
 * Returns a warning for those, and for each link that leads anywhere else outside.
 */
export function confineLinks(source: string, entries: ScannedEntry[]): string[] {
  const warnings: string[] = [];
  for (const entry of entries) {
    if (entry.target === undefined || !leavesTree(entry.path, entry.target)) {
      continue;
    }
    const from = dirname(join(source, entry.path));
    const named = resolve(from, entry.target);
    const destination = isWithin(source, named) ? named : realPath(named);
    if (isWithin(source, destination)) {
      warnings.push(`The link ${entry.path} points back into the source; in the root it points to the root's copy.`);
      entry.target = relative(from, destination) || '.';
    } else {
      warnings.push(`The link ${entry.path} leaves the root: it points to ${entry.target}.`);
    }
  }
  return warnings;
}

function leavesTree(path: string, target: string): boolean {
  return isAbsolute(target) || /^\.\.(\/|$)/.test(join(dirname(path), target));
}
