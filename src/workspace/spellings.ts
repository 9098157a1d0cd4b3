import { lstatSync } from 'node:fs';
import { basename } from 'node:path';
import { namesIn, onDisk, parentOf } from './file-names.js';

/** The name among `names` that a disk which ignores case or Unicode normalisation takes `name` for. */
export function otherSpelling(name: string, names: string[]): string | undefined {
  const folds = [
    (text: string) => text.toLowerCase(),
    (text: string) => text.normalize('NFD'),
    (text: string) => text.normalize('NFD').toUpperCase().toLowerCase(),
  ];
  return folds.flatMap((fold) => names.filter((other) => fold(other) === fold(name)))[0];
}

/** How the paths of a tree are spelt on its disk, where `README.md` may open `Readme.md`. It lists a directory once. */
export class Spellings {
  readonly #listings = new Map<string, Set<string>>();

  constructor(private readonly top: string) {}

  /** The listed path of what `path` opens. The directories above it must exist. */
  of(path: string): string {
    const parent = parentOf(path) === '' ? '' : `${this.of(parentOf(path))}/`;
    const name = basename(path);
    const names = this.#listings.get(parent) ?? new Set(namesIn(`${this.top}/${parent}`));
    this.#listings.set(parent, names);
    const isAlias = !names.has(name) && lstatSync(onDisk(`${this.top}/${path}`), { throwIfNoEntry: false });
    return parent + ((isAlias && otherSpelling(name, [...names])) || name);
  }
}
