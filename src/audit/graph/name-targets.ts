import { basename } from 'node:path';
import { ancestorsOf } from '../../workspace/file-names.js';
import type { FoundLink, Node } from '../plugins/api.js';
import { isProvidedByHost } from '../plugins/builtin/host-names.js';
import { installedPath, kindOf, scopeOf } from '../plugins/builtin/layout.js';
import { Spellings } from './near-miss.js';
import type { Resolution } from './resolution.js';
import { nameFromPath, normalizeName, triggersOf, within } from './triggers.js';

/** Where a name is looked up: among commands and skills, agents, agents by their declared names alone, or all nodes. */
type Table = '/' | '@' | 'agent' | '';

/** Finds the node that a name or trigger means, in a time that does not grow with the graph. */
export class NameTargets {
  /** By a directory, a table and a name: the first node anywhere under that directory which answers to it. */
  readonly #named = new Map<string, Node>();
  readonly #spellings = new Spellings();
  /** What stands before the first colon of some node's name: a plugin, or a folder of commands. */
  readonly #prefixes = new Set<string>();

  constructor(nodes: Node[]) {
    // The project's own come before those of its plugins and subdirectories.
    const ordered = nodes
      .map((node) => ({ node, scope: scopeOf(node.path) }))
      .sort((left, right) => Number(left.scope !== '') - Number(right.scope !== ''));
    for (const { node, scope } of ordered) {
      const declared = [...node.triggers.map((trigger) => trigger.slice(1)), normalizeName(node.name)];
      this.#index(node, scope, declared, true);
    }
    for (const { node, scope } of ordered) {
      const placed = normalizeName(nameFromPath(node.path, node.kind));
      this.#index(node, scope, [placed, lastPartOf(placed)], false);
    }
    for (const { node, scope } of ordered) {
      const installed = asInstalled(node);
      if (installed) {
        this.#index(
          installed,
          scope,
          installed.triggers.map((trigger) => trigger.slice(1)),
          true,
        );
      }
    }
  }

  resolve(source: string, { target, to }: FoundLink): Resolution {
    const [, sigil = '', written = ''] = /^([/@]?)(.*)$/s.exec(normalizeName(target).replaceAll('::', ':')) ?? [];
    const table = to === 'agent' ? 'agent' : to === 'skill' ? '/' : (sigil as Table);
    const name = sigil === '@' && !this.#find(source, table, written) ? written.replace(/^agent-/, '') : written;
    const [, prefix, rest = name] = /^([^:]+):(.+)$/s.exec(name) ?? [];
    const isOwn = prefix !== undefined && this.#prefixes.has(prefix);
    const namesake = prefix === undefined ? undefined : this.#find(source, table, rest);
    // Without a manifest, the project may itself be the plugin that the prefix names.
    const node = this.#find(source, table, name) ?? (!isOwn && namesake?.namespace === null ? namesake : undefined);
    if (node) {
      return { resolved: 'node', target: node.path };
    }
    const near = isProvidedByHost(target)
      ? undefined
      : this.#spelt(source, table, this.#spellings.nearMiss(table, name));
    const byPlace = table === 'agent' ? this.#find(source, '@', name) : undefined;
    const meant = near ?? namesake ?? byPlace ?? this.#spelt(source, table, this.#spellings.similar(table, name));
    return {
      resolved: null,
      suggestion: meant && sigil + (meant.triggers[0]?.slice(1) ?? meant.name),
      seemsMeant: near !== undefined || isOwn,
      mayBeElsewhere: prefix !== undefined && !isOwn && near === undefined,
    };
  }

  /** Names that a node has only by its place are a kindness: they make links, but no near misses or delegations. */
  #index(node: Node, scope: string, names: string[], areDeclared: boolean): void {
    const { namespace, triggers, path } = node;
    const plugin = namespace ?? (scope === '' ? null : basename(scope));
    const own = namespace === null ? 0 : within(namespace, '').length;
    const bare = names.map((name) => (name.startsWith(within(namespace, '')) ? name.slice(own) : name));
    const spellings = new Set([...bare, ...bare.map((name) => within(plugin, name))]);
    const tables = [
      '',
      ...triggers.slice(0, 1).map((trigger) => trigger[0] ?? ''),
      ...(areDeclared && node.kind === 'agent' ? ['agent'] : []),
    ];
    const directories = ['', ...ancestorsOf(path)];
    for (const name of spellings) {
      if (triggers.length > 0 && name.includes(':')) {
        this.#prefixes.add(name.slice(0, name.indexOf(':')));
      }
      for (const table of tables) {
        if (areDeclared) {
          this.#spellings.add(table, name);
        }
        for (const key of directories.map((directory) => keyOf(directory, table, name))) {
          this.#named.set(key, this.#named.get(key) ?? node);
        }
      }
    }
  }

  /** The nearest node wins. */
  #find(source: string, table: Table, name: string): Node | undefined {
    for (const directory of ['', ...ancestorsOf(source)].reverse()) {
      const node = this.#named.get(keyOf(directory, table, name));
      if (node) {
        return node;
      }
    }
    return undefined;
  }

  #spelt(source: string, table: Table, real: string | undefined): Node | undefined {
    return real === undefined ? undefined : this.#find(source, table, real);
  }
}

/** The node with the kind and triggers that it has once an installer has renamed it, if it looks like one that will be. */
function asInstalled(node: Node): Node | undefined {
  const path = installedPath(node.path);
  const kind = path === node.path ? null : kindOf({ ...node, path, body: '' });
  if (kind === null) {
    return undefined;
  }
  const name = node.frontmatter.name ? node.name : nameFromPath(path, kind);
  return { ...node, kind, triggers: triggersOf({ ...node, path, kind, name }) };
}

function lastPartOf(name: string): string {
  return name.slice(name.lastIndexOf(':') + 1);
}

/** Installers turn `git:commit` into `git-commit` and back, so a colon counts as any other separator. */
function keyOf(directory: string, table: string, name: string): string {
  return `${directory}\0${table}\0${name.replaceAll(':', '-')}`;
}
