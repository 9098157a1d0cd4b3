import { basename, dirname } from 'node:path';
import type { NodeKind } from '../plugins/api.js';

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
  const underCommands = kind === 'command' ? /(?:^|\/)commands\/(.+)$/.exec(stem)?.[1] : undefined;
  return underCommands?.replaceAll('/', ':') ?? basename(stem);
}

/** A command answers to its file's name whatever its front matter says. */
export function triggersOf(path: string, kind: NodeKind, name: string): string[] {
  const names = { command: [nameFromPath(path, kind), name], skill: [name], agent: [name], hook: [], note: [] }[kind];
  const sigil = kind === 'agent' ? '@' : '/';
  return [...new Set(names.map((each) => sigil + normalizeName(each.replace(/^[/@]/, ''))))];
}
