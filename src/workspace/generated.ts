import type { Entry } from './entries.js';
import { ancestorsOf, parentOf } from './file-names.js';

/** The file that a tool leaves at the top of what it generates: a virtualenv, or a CMake build directory. */
const marker = /(^|\/)(pyvenv\.cfg|CMakeCache\.txt)$/;
/** A directory that has one of these beside its marker holds a person's files too. */
const projectFile = /(^|\/)(CMakeLists\.txt|pyproject\.toml|setup\.py)$/;
/** Generated wherever they are. */
const generatedNames = ['__pycache__', 'CMakeFiles'];

/** The directories of a capture that are generated although no ignore rule may say so. */
export class GeneratedDirectories {
  /** Those that hold nothing but generated files. */
  readonly directories: string[];
  readonly #whole: Set<string>;
  readonly #mixed: Set<string>;

  constructor(entries: Pick<Entry, 'path' | 'type'>[]) {
    const holders = (name: RegExp) =>
      entries.filter(({ type, path }) => type === 'file' && name.test(path)).map(({ path }) => parentOf(path));
    const marked = holders(marker);
    const projects = new Set(marked.length > 0 ? ['', ...holders(projectFile)] : []);
    const named = entries.filter(({ type, path }) => type === 'directory' && generatedNames.includes(nameOf(path)));
    this.#whole = new Set(marked.filter((directory) => !projects.has(directory)));
    this.directories = [...this.#whole, ...named.map(({ path }) => path)];
    this.#mixed = new Set(marked.filter((directory) => projects.has(directory)));
  }

  /** Whether a path is in a directory that holds nothing but generated files. */
  covers(path: string, isDirectory = false): boolean {
    return [...ancestorsOf(path), ...(isDirectory ? [path] : [])].some(
      (directory) => this.#whole.has(directory) || generatedNames.includes(nameOf(directory)),
    );
  }

  /** Whether a tool may have written a file: among installed packages, or in a build inside the project's own files. */
  mayCover(path: string): boolean {
    return ['', ...ancestorsOf(path)].some(
      (directory) => this.#mixed.has(directory) || nameOf(directory) === 'node_modules',
    );
  }
}

export function isMarker(path: string): boolean {
  return marker.test(path);
}

function nameOf(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}
