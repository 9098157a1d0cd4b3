import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { realPath } from '../base/state-paths.js';
import { isWithin } from './file-names.js';
import type { ScannedEntry } from './scan.js';

/** A link whose target, as it was written, lies outside its tree. */
export interface LeavingLink {
  path: string;
  target: string;
  destination: string;
  /** Whether it led back into the tree, and has been made relative. */
  isConfined: boolean;
}

/** Makes relative each link that leaves a tree only to come back into it, so that in a copy it stays in the copy. */
export function confineLinks(top: string, entries: ScannedEntry[]): LeavingLink[] {
  const links: LeavingLink[] = [];
  for (const entry of entries) {
    const { path, target } = entry;
    if (target === undefined || !leavesTree(path, target)) {
      continue;
    }
    const from = dirname(join(top, path));
    const named = resolve(from, target);
    const destination = isWithin(top, named) ? named : realPath(named);
    const isConfined = isWithin(top, destination);
    if (isConfined) {
      entry.target = relative(from, destination) || '.';
    }
    links.push({ path, target, destination, isConfined });
  }
  return links;
}

function leavesTree(path: string, target: string): boolean {
  return isAbsolute(target) || /^\.\.(\/|$)/.test(join(dirname(path), target));
}
