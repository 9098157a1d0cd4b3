/** @type {import('sal-host/plugin').Adapter} */
export default {
  id: 'wiki/pages',
  kind: 'adapter',
  version: '1.0.0',
  description: 'Every Markdown file under wiki/ is a note.',
  emits: ['note'],
  roots: ['wiki/**'],
  defaultRefreshAction: { note: 'wiki/growth' },
  classify: ({ path }) => (path.startsWith('wiki/') ? 'note' : null),
};
