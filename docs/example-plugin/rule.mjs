/** @type {import('sal-host/plugin').Rule} */
export default {
  id: 'wiki/orphan',
  kind: 'rule',
  version: '1.0.0',
  description: 'A page that no other page links to. The setting `home` names the one that needs no link.',
  emitsRuleIds: ['wiki/orphan'],
  defaultSeverity: 'error',
  configurable: true,
  preconditions: ['adapter=wiki/pages'],
  evaluate({ nodes, links }, { config: { home = 'wiki/index.md' } }) {
    const reached = new Set([home, ...links.map((link) => link.target)]);
    return nodes
      .filter(({ path }) => !reached.has(path))
      .map(({ path }) => ({ nodes: [path], message: `No page links to ${path}.` }));
  },
};
