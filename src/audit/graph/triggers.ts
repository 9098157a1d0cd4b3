import { basename, dirname } from 'node:path';
import type { Node, NodeKind } from '../plugins/api.js';
import { homeOf } from '../plugins/builtin/layout.js';

/** Case, accents and the choice of separator don't tell two names apart. */
export function normalizeName(name: string): string {
  return name
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .toLowerCase()
    .trim()
    .replace(/[\s_-]+/g, '-');
}

/** The name that a node's place gives it: `commands/git/commit.md` is `git:commit`. */
export function nameFromPath(path: string, kind: NodeKind): string {
  const stem = path.replace(/\.md$/i, '');
  if (/\/SKILL$/i.test(stem)) {
    return basename(dirname(stem));
  }
  return [...(kind === 'command' ? subfoldersOf(path, 'commands') : []), basename(stem)].join(':');
}

function subfoldersOf(path: string, folder: 'commands' | 'agents'): string[] {
  const names = dirname(path.slice(homeOf(path).length)).split('/');
  return names.includes(folder) ? names.slice(names.indexOf(folder) + 1) : [];
}

/**
 * A command answers to its file's name whatever its front matter says, and that trigger comes first. Only in a plugin
 * do an agent's subfolders count.
 */
export function triggersOf({ path, kind, name, namespace }: Pick<Node, 'path' | 'kind' | 'name' | 'namespace'>) {
  const own = name.replace(/^[/@]/, '');
  const names = {
    command: [nameFromPath(path, kind), own],
    skill: [own],
    agent: [[...(namespace === null ? [] : subfoldersOf(path, 'agents')), own].join(':')],
    hook: [],
    note: [],
  }[kind];
  const sigil = kind === 'agent' ? '@' : '/';
  return [...new Set(names.map((each) => sigil + within(namespace, normalizeName(each))))];
}

/** A name that begins with its plugin's already doesn't get it twice. */
export function within(namespace: string | null, name: string): string {
  const prefix = namespace === null ? '' : `${normalizeName(namespace)}:`;
  return name.startsWith(prefix) ? name : prefix + name;
}
