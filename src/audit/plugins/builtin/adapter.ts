import type { Adapter } from '../api.js';
import { kindOf } from './layout.js';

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
  classify: kindOf,
} satisfies Adapter;
