import type { MarkdownFile, NodeKind } from '../api.js';

/** The first that matches decides. */
const layouts: [RegExp, NodeKind | null][] = [
  [/(^|\/)skills\/([^/]+\/)+SKILL\.md$/i, 'skill'],
  [/^SKILL\.md$/i, 'skill'],
  [/(^|\/)(CLAUDE(\.local)?|AGENTS)\.md$/, 'note'],
  [/^docs?\//, null],
  [/(^|\/)(agents|commands|hooks|skills)\/(.+\/)?README\.md$/i, 'note'],
  [/^(\.claude\/)?commands\//, 'command'],
  [/(^|\/)skills\/[^/]+\//, 'note'],
  [/(^|\/)commands\//, 'command'],
  [/(^|\/)\.claude\/agents\/|(^|\/)agents\/[^/]+$/, 'agent'],
  [/(^|\/)\.claude\/hooks\/|^(plugins\/[^/]+\/)?hooks\/[^/]+$/, 'hook'],
  [/(^|\/)\.claude\/skills\/[^/]+$/, 'skill'],
  [/(^|\/)\.claude\//, 'note'],
];

/** Folders with these names are common outside Claude Code too, so another adapter's claim on them comes first. */
function kindByGuess({ path, frontmatter }: MarkdownFile): NodeKind | null {
  const folder = /^(?:plugins\/[^/]+\/)?(skills|notes|agents)\//.exec(path)?.[1];
  if (folder === 'agents') {
    return frontmatter.name && frontmatter.description ? 'agent' : null;
  }
  return folder === undefined ? null : folder === 'skills' ? 'skill' : 'note';
}

export function kindOf(file: MarkdownFile): NodeKind | null {
  const layout = layouts.find(([pattern]) => pattern.test(file.path));
  return layout ? layout[1] : kindByGuess(file);
}

export function isGuess(path: string): boolean {
  return !layouts.some(([pattern]) => pattern.test(path));
}

/** Collections ship `agents-en/a.md` and `commands/b.template.md`, which their installers copy to the plain names. */
export function installedPath(path: string): string {
  return path.replace(/(?<=(^|\/)(agents|commands|skills))-[a-z]{2}(-[A-Z]{2})?(?=\/)|\.template(?=\.md$)/g, '');
}

const inNamedHome = /^((?:.*\/)?(?:\.claude|[\w-]*plugins\/[^/]+))\/(?:agents|commands|skills|hooks|notes)\//;
const inAnyHome = /^(?:(.*?)\/)??(?:agents|commands|skills|hooks)\//;

/** The folder that holds a node's `agents`, `commands` or `skills`, such as `.claude` or `plugins/kit`. May be empty. */
export function homeOf(path: string): string {
  return (inNamedHome.exec(path) ?? inAnyHome.exec(path))?.[1] ?? '';
}

/** The directory that a home serves: the one that holds `.claude`, or else the home itself. */
export function scopeOf(path: string): string {
  return homeOf(path).replace(/(^|\/)\.claude$/, '');
}
