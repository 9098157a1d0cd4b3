import type { Adapter, NodeKind } from '../api.js';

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
  [/(^|\/)\.claude\//, 'note'],
];

export default {
  id: 'claude',
  kind: 'adapter',
  version: '1.0.0',
  description: "Claude Code's layouts: .claude directories and plugin repositories.",
  emits: ['skill', 'agent', 'command', 'hook', 'note'],
  roots: ['**/.claude/**', '**/agents/*.md', '**/commands/**', '**/skills/*/SKILL.md'],
  defaultRefreshAction: {
    skill: 'summarize',
    agent: 'summarize',
    command: 'summarize',
    hook: 'summarize',
    note: 'summarize',
  },
  classify: ({ path }) => layouts.find(([pattern]) => pattern.test(path))?.[1],
} satisfies Adapter;
