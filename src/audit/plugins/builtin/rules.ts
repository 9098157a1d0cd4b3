import type { FoundIssue, Link, Node, Rule } from '../api.js';
import { isProvidedByHost } from './host-names.js';
import { scopeOf } from './layout.js';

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
    const ignored = new Set([config.ignore].flat());
    return links
      .filter(({ resolved, target }) => resolved === null && !ignored.has(target) && !isProvidedByHost(target))
      .map((link) => ({
        nodes: [link.source],
        line: link.line ?? undefined,
        severity: severities[link.confidence],
        message: describeBroken(link),
      }));
  },
};

function describeBroken({ source, target, line, suggestion }: Link): string {
  const guess = suggestion === undefined ? '' : ` Did you mean ${suggestion}?`;
  return `${source}${line === null ? '' : `:${line}`} refers to ${target}, which is not in the project.${guess}`;
}

const triggerCollision: Rule = {
  id: 'trigger-collision',
  kind: 'rule',
  version: '1.0.0',
  description: 'Nodes of one project or plugin that answer to the same /command or @agent.',
  emitsRuleIds: ['trigger-collision'],
  defaultSeverity: 'error',
  consumes: 'nodes',
  evaluate({ nodes }) {
    const groups = new Map<string, { trigger: string; sharing: Node[] }>();
    for (const node of nodes) {
      for (const trigger of node.triggers) {
        const key = `${scopeOf(node.path)}\0${trigger}`;
        const group = groups.get(key) ?? { trigger, sharing: [] };
        groups.set(key, group);
        group.sharing.push(node);
      }
    }
    return [...groups.values()].flatMap(({ trigger, sharing }): FoundIssue[] => {
      // A skill can hide only a command's file name. The second trigger of a command is the label in its front matter.
      const hasSkill = sharing.some(({ kind }) => kind === 'skill');
      const paths = sharing.filter(({ triggers }) => !hasSkill || triggers[0] === trigger).map(({ path }) => path);
      return paths.length > 1 ? [{ nodes: paths, message: `${trigger} names ${paths.join(' and ')}.` }] : [];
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
