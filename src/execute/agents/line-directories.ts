import { statSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { realPath } from '../../base/state-paths.js';
import { isWithin } from '../../workspace/file-names.js';
import { filesReadBy } from './plain-filters.js';
import type { Part } from './shell-line.js';

/** Paths are looked up on the disk, name by name. */
const mostDirectories = 8;
const deepestPath = 32;

/** Every directory that a line of shell may be in, at some point of it. */
export class LineDirectories {
  /** Relative to the root, or absolute. Undefined once the line may be anywhere. */
  #possible: string[] | undefined;

  /** `paths` are those that the tool call names. Any that is not a file may be where the line starts. */
  constructor(
    private readonly root: string | undefined,
    paths: string[],
  ) {
    this.#possible = ['.', ...paths.filter((path) => root === undefined || !isFile(resolve(root, path)))];
  }

  get isAtRoot(): boolean {
    const { root } = this;
    const isRoot = (directory: string) =>
      directory === '.' || (root !== undefined && realPath(resolve(root, directory)) === realPath(root));
    return this.#possible?.every(isRoot) ?? false;
  }

  /** Whether a file lies inside the root, from wherever the line may be. */
  isInsideRoot(file: string): boolean {
    const { root } = this;
    const names = file.split('/');
    if (root === undefined || names.includes('..') || names.length > deepestPath) {
      return false;
    }
    const starts = isAbsolute(file) ? ['.'] : this.#possible;
    return starts?.every((start) => isWithin(realPath(root), realPath(resolve(root, start, file)))) ?? false;
  }

  /** A `cd` may fail, be skipped or end with its pipeline, so each earlier directory stays possible. */
  follow({ text, words }: Part, isVetted: boolean): void {
    if (!/^((builtin|command|time|\w+=\S*) )*(cd|chdir|pushd|popd)( |$)/.test(words?.join(' ') ?? text)) {
      return;
    }
    const { root } = this;
    const target = isVetted && words ? filesReadBy(words)?.[0] : undefined;
    const reached =
      root === undefined || target === undefined
        ? undefined
        : this.#possible?.flatMap((start) => [resolve(root, start), resolve(root, start, target)]);
    const distinct = reached && [...new Set(reached)];
    this.#possible = distinct && distinct.length <= mostDirectories ? distinct : undefined;
  }
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
