import type { RolePatterns } from './policy.js';

/** The tool names that agent and skill files use, and the ACP kinds that they stand for. */
const toolsOfKind = {
  execute: ['bash', 'shell'],
  read: ['notebookread'],
  search: ['grep', 'glob', 'ls'],
  edit: ['write', 'multiedit', 'notebookedit'],
  fetch: ['webfetch', 'websearch'],
  think: ['task', 'todowrite'],
  delete: [],
  move: [],
};

export function rolePatterns({ tools, allowedTools }: { tools?: string[] | null; allowedTools?: string[] | null }) {
  const only = tools?.includes('*') ? undefined : tools?.flatMap(patternsOf);
  const patterns: RolePatterns = { only, preApproved: allowedTools?.flatMap(patternsOf) };
  return patterns;
}

/** `Read`, `Edit(src/**)`, `Bash(git add *)` or `Bash(git add:*)`. A name that isn't known matches nothing. */
function patternsOf(token: string): string[] {
  const [, name = '', argument = '*'] = /^(\w+)(?:\((.+)\))?$/s.exec(token.trim()) ?? [];
  const subject = argument.replace(/:\*$/, ' *').replace(/^domain:(.+)$/, 'https://$1/*');
  return Object.entries(toolsOfKind)
    .filter(([kind, tools]) => [kind, ...tools].includes(name.toLowerCase()))
    .map(([kind]) => `${kind}:${subject}`);
}
