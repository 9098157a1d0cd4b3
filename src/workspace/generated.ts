import { basename } from 'node:path';
import type { Entry } from './entries.js';
import { ancestorsOf, parentOf } from './file-names.js';

/**
 * The file that a tool leaves at the top of what it generates, and the files which show that a person's own lie there
 * too, as after `python -m venv .` or `cmake .`.
 */
const kinds = [
  { marker: /(^|\/)pyvenv\.cfg$/, projectFile: /(\.py|(^|\/)(pyproject\.toml|requirements[^/]*\.txt))$/ },
  { marker: /(^|\/)CMakeCache\.txt$/, projectFile: /(^|\/)(CMakeLists\.txt|pyproject\.toml|setup\.py)$/ },
];
const cache = /(^|\/)(__pycache__|\.(pytest|mypy|ruff)_cache|node_modules\/\.(cache|vite|vite-temp))$/;

/** The directories of a capture that are generated although no ignore rule may say so. */
export class GeneratedDirectories {
  /** The directories that hold nothing but generated files. */
  readonly directories: string[];
  readonly #whole = new Set<string>();
  readonly #mixed = new Set<string>();

  constructor(entries: Pick<Entry, 'path' | 'type'>[]) {
    const holders = (name: RegExp) =>
      entries.filter(({ type, path }) => type === 'file' && name.test(path)).map(({ path }) => parentOf(path));
    for (const { marker, projectFile } of kinds) {
      const marked = holders(marker);
      const projects = new Set(marked.length > 0 ? ['', ...holders(projectFile)] : []);
      for (const directory of marked) {
        (projects.has(directory) ? this.#mixed : this.#whole).add(directory);
      }
    }
    const named = entries.filter(({ type, path }) => type === 'directory' && isGeneratedByName(path));
    this.directories = [...this.#whole, ...named.map(({ path }) => path)];
  }

  /** Whether a path is in a directory that holds nothing but generated files. */
  covers(path: string, isDirectory = false): boolean {
    return [...ancestorsOf(path), ...(isDirectory ? [path] : [])].some(
      (directory) => this.#whole.has(directory) || isGeneratedByName(directory),
    );
  }

  /** Whether a tool may have written a file: among installed packages, or in a build inside the project's own files. */
  mayCover(path: string): boolean {
    return ['', ...ancestorsOf(path)].some(
      (directory) => this.#mixed.has(directory) || basename(directory) === 'node_modules',
    );
  }
}

export function isMarker(path: string): boolean {
  return kinds.some(({ marker }) => marker.test(path));
}

/** Whether a directory is one that merely running the tests or a linter fills. */
export function isCache(directory: string): boolean {
  return cache.test(directory);
}

function isGeneratedByName(directory: string): boolean {
  return isCache(directory) || basename(directory) === 'CMakeFiles';
}
