import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { realPath } from '../../base/state-paths.js';
import type { FoundLink, Link, Node } from '../plugins/api.js';
import { nameFromPath, normalizeName } from './triggers.js';

type Resolution = Pick<Link, 'target' | 'resolved'>;

/** Finds what a link leads to, in a time that does not grow with the graph. */
export class Targets {
  readonly #paths: Set<string>;
  /** By a directory and a trigger or name: the first node anywhere under that directory which answers to it. */
  readonly #named = new Map<string, string>();

  constructor(
    private readonly project: string,
    nodes: Node[],
  ) {
    this.#paths = new Set(nodes.map(({ path }) => path));
    for (const node of nodes) {
      this.#index(node.path, [...node.triggers, normalizeName(node.name)]);
    }
    for (const { path, kind, triggers } of nodes) {
      const placed = normalizeName(nameFromPath(path, kind));
      const names = [placed, placed.replace(/^.*:/, '')];
      this.#index(path, [...names, ...triggers.flatMap((trigger) => names.map((name) => trigger[0] + name))]);
    }
  }

  resolve(source: string, { target, by = 'path' }: FoundLink): Resolution {
    return (by === 'path' ? this.#byPath(source, target) : this.#byName(source, target)) ?? { target, resolved: null };
  }

  #index(path: string, names: string[]): void {
    for (const key of directoriesOver(path).flatMap((directory) => names.map((name) => `${directory}\0${name}`))) {
      this.#named.set(key, this.#named.get(key) ?? path);
    }
  }

  /** Beside the file first and then from the top of the project, as people write both. */
  #byPath(source: string, target: string): Resolution | undefined {
    const directories = target.startsWith('/')
      ? ['']
      : /^\.\.?\//.test(target)
        ? [dirname(source)]
        : [dirname(source), ''];
    for (const location of directories.map((directory) => join(this.project, directory, target))) {
      const written = relative(this.project, location);
      if (this.#paths.has(written)) {
        return { target: written, resolved: 'node' };
      }
      if (existsSync(location)) {
        const real = relative(this.project, realPath(location));
        const node = [real, join(real, 'SKILL.md')].find((path) => this.#paths.has(path));
        return node ? { target: node, resolved: 'node' } : { target: written || '.', resolved: 'file' };
      }
    }
    return undefined;
  }

  /** The nearest node wins. A name may carry a plugin's prefix, and an agent's may begin with `agent-`. */
  #byName(source: string, target: string): Resolution | undefined {
    const name = normalizeName(target);
    for (const spelling of [name, name.replace(/^([/@]?)[^:]*:/, '$1'), name.replace(/^@agent-([^:]*:)?/, '@')]) {
      for (const directory of directoriesOver(source)) {
        const path = this.#named.get(`${directory}\0${spelling}`);
        if (path !== undefined) {
          return { target: path, resolved: 'node' };
        }
      }
    }
    return undefined;
  }
}

/** Innermost first, ending with the project's own. */
function directoriesOver(path: string): string[] {
  const parent = dirname(path);
  return parent === '.' ? [parent] : [parent, ...directoriesOver(parent)];
}
