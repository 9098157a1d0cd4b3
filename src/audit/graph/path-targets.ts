import { basename, dirname, join } from 'node:path';
import { ancestorsOf } from '../../workspace/file-names.js';
import type { FoundLink, Node } from '../plugins/api.js';
import { scopeOf } from '../plugins/builtin/layout.js';
import { Spellings } from './near-miss.js';
import type { Resolution } from './resolution.js';
import type { Surroundings } from './surroundings.js';

const variable = /^(?:\$\{?(CLAUDE_(?:SKILL_DIR|PLUGIN_ROOT|PROJECT_DIR))\}?|\{baseDir\})\//;

/** Finds the node or file that a path means, in a time that does not grow with the graph. */
export class PathTargets {
  readonly #paths: Set<string>;
  /** The names of the nodes in each directory, without their extensions. */
  readonly #spellings = new Spellings();
  /** Null for a file name that several nodes have. */
  readonly #byFileName = new Map<string, string | null>();

  constructor(
    nodes: Node[],
    private readonly surroundings: Surroundings,
  ) {
    this.#paths = new Set(nodes.map(({ path }) => path));
    for (const path of this.#paths) {
      this.#spellings.add(dirname(path), basename(path, '.md'));
      this.#byFileName.set(basename(path), this.#byFileName.has(basename(path)) ? null : path);
    }
  }

  resolve(source: string, { target }: FoundLink): Resolution {
    const tried = this.#placesOf(source, target).map((path) => path.replace(/(?<=.)\/$/, ''));
    for (const path of tried) {
      const real = this.#paths.has(path) ? path : this.surroundings.ask('find', path);
      if (real !== null) {
        const node = [real, join(real, 'SKILL.md')].find((each) => this.#paths.has(each));
        return node ? { target: node, resolved: 'node' } : { target: path, resolved: 'file' };
      }
    }
    const [near] = tried.flatMap((path) => {
      const name = this.#spellings.nearMiss(dirname(path), basename(path, '.md'));
      return name === undefined ? [] : join(dirname(path), `${name}.md`);
    });
    const moved = /^(README|SKILL)\.md$/.test(basename(target)) ? undefined : this.#byFileName.get(basename(target));
    return { resolved: null, suggestion: near ?? moved ?? undefined, seemsMeant: near !== undefined };
  }

  /** Beside the file, from its skill's directory, from its plugin's and from the project's, as people write them all. */
  #placesOf(source: string, target: string): string[] {
    const beside = dirname(source);
    const skill = ['', ...ancestorsOf(source)].findLast((directory) => this.#paths.has(join(directory, 'SKILL.md')));
    const scope = scopeOf(source);
    const [prefix, name = 'CLAUDE_SKILL_DIR'] = variable.exec(target) ?? [''];
    const named = { CLAUDE_SKILL_DIR: [skill ?? beside], CLAUDE_PLUGIN_ROOT: [scope], CLAUDE_PROJECT_DIR: [scope, ''] };
    const directories = prefix
      ? named[name as keyof typeof named]
      : target.startsWith('/')
        ? ['', scope]
        : [beside, skill ?? beside, ...(/^\.\.?\//.test(target) ? [] : [scope, ''])];
    return [...new Set(directories)].map((directory) => join('.', directory, target.slice(prefix.length)));
  }
}
