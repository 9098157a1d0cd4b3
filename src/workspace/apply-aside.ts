import * as fs from 'node:fs';
import { basename, join } from 'node:path';
import { newId } from '../base/ids.js';
import { removeTree } from '../storage/removal.js';
import { onDisk } from './file-names.js';

const asideName = /^\.sal-apply_[0-9a-hjkmnp-tv-z]{12}$/;
const stagedName = 'staged';
const probeName = 'mode-probe';
const probedMode = 0o751;

/** Whether a directory is an apply's, by its name and by what it holds. Version 0.1.0 numbered the files in it. */
export function isApplyAside(location: string): boolean {
  if (!location.includes('/.sal-apply_') || !asideName.test(basename(location))) {
    return false;
  }
  const isOurs = (entry: fs.Dirent) =>
    entry.isDirectory() ? entry.name === stagedName : entry.name === probeName || /^\d+$/.test(entry.name);
  try {
    const path = onDisk(location);
    return fs.lstatSync(path).isDirectory() && fs.readdirSync(path, { withFileTypes: true }).every(isOurs);
  } catch {
    return false;
  }
}

/** Removes what applies that were killed left in a source. One that resists doesn't stop this apply. */
export function removeAbandonedAsides(source: string): void {
  const locations = fs.readdirSync(source).map((name) => join(source, name));
  for (const location of locations.filter(isApplyAside)) {
    try {
      removeTree(location);
    } catch {}
  }
}

/** The directory in a source where an apply writes its files before they get their names. It is made on first use. */
export class ApplyAside {
  readonly #path: string;
  #probed: number | undefined;

  constructor(source: string) {
    this.#path = join(source, newId('.sal-apply'));
  }

  /** Makes the directory in which new files lie at their own paths. */
  makeStaging(): string {
    this.#make();
    fs.mkdirSync(join(this.#path, stagedName));
    return join(this.#path, stagedName);
  }

  /** The mode that the source's disk shows for every file if, like exFAT, it keeps none. */
  get fixedMode(): number | undefined {
    this.#probed ??= this.#probe();
    return this.#probed === probedMode ? undefined : this.#probed;
  }

  remove(): void {
    removeTree(this.#path);
  }

  #make(): void {
    if (!fs.existsSync(this.#path)) {
      fs.mkdirSync(this.#path, 0o700);
    }
  }

  #probe(): number {
    const probe = join(this.#path, probeName);
    this.#make();
    fs.writeFileSync(probe, '', { flag: 'wx' });
    try {
      fs.chmodSync(probe, probedMode);
    } catch {
      // Some such disks refuse the change, and others ignore it.
    }
    return fs.lstatSync(probe).mode & 0o7777;
  }
}
