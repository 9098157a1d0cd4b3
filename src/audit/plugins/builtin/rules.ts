import type { FoundIssue, Node, Rule } from '../api.js';

/** Claude Code's own commands and agents, and directories that look like commands. */
const providedByHost = [
  ...'add-dir agents clear compact config context cost doctor exit export help hooks init login logout mcp memory model'
    .concat(' permissions plugin resume review rewind status usage bin dev etc home opt proc tmp usr var')
    .split(' ')
    .map((name) => `/${name}`),
  ...['general-purpose', 'Explore', 'Plan'],
];

const severities = { high: 'error', medium: 'warn', low: 'info' } as const;

const brokenRef: Rule = {
  id: 'broken-ref',
  kind: 'rule',
  version: '1.0.0',
  description: 'A link that leads nowhere. The surer the link, the graver the issue.',
  emitsRuleIds: ['broken-ref'],
  defaultSeverity: 'error',
  consumes: 'links',
  configurable: true,
  evaluate({ links }, { config }) {
    const ignored = new Set([providedByHost, config.ignore].flat());
    return links
      .filter(({ resolved, target }) => resolved === null && !ignored.has(target))
      .map(({ source, target, line, confidence }) => ({
        nodes: [source],
        severity: severities[confidence],
        message: `${source}${line === null ? '' : `:${line}`} refers to ${target}, which is not in the project.`,
      }));
  },
};

/** The folder that holds a node's `agents`, `commands` or `skills`. Empty for the project's own. */
function homeOf({ path }: Node): string {
  return /^(.*?)(?:^|\/)(?:\.claude\/)?(?:agents|commands|skills)\//.exec(path)?.[1] ?? '';
}

const triggerCollision: Rule = {
  id: 'trigger-collision',
  kind: 'rule',
  version: '1.0.0',
  description: 'Nodes that answer to the same /command or @agent.',
  emitsRuleIds: ['trigger-collision'],
  defaultSeverity: 'error',
  consumes: 'nodes',
  evaluate({ nodes }) {
    const byTrigger = new Map<string, Node[]>();
    for (const node of nodes) {
      for (const trigger of node.triggers) {
        const sharing = byTrigger.get(trigger) ?? [];
        byTrigger.set(trigger, sharing);
        sharing.push(node);
      }
    }
    return [...byTrigger]
      .filter(([, sharing]) => sharing.length > 1)
      .map(([trigger, sharing]): FoundIssue => {
        const paths = sharing.map((node) => node.path);
        // Claude Code tells those of different plugins apart by a prefix.
        const areApart = new Set(sharing.map(homeOf)).size === sharing.length;
        return {
          nodes: paths,
          severity: areApart ? 'warn' : 'error',
          message: `${trigger} names ${paths.join(' and ')}.`,
        };
      });
  },
};

const superseded: Rule = {
  id: 'superseded',
  kind: 'rule',
  version: '1.0.0',
  description: 'A node that another has replaced.',
  emitsRuleIds: ['superseded'],
  defaultSeverity: 'warn',
  consumes: 'links',
  evaluate: ({ links }) =>
    links
      .filter(({ kind, resolved }) => kind === 'supersedes' && resolved === 'node')
      .map(({ source, target }) => ({ nodes: [target], message: `${target} is superseded by ${source}.` })),
};

export default [brokenRef, triggerCollision, superseded];
