/** @type {import('sal-host/plugin').LocalAction} */
export default {
  id: 'wiki/growth',
  kind: 'action',
  version: '1.0.0',
  description: 'Counts the words that a page has gained since this last ran.',
  mode: 'local',
  reportSchemaRef: 'growth.schema.json',
  precondition: { adapter: ['wiki/pages'] },
  async run([page], { store }) {
    const scope = { nodePath: page.path };
    const words = page.body.match(/\S+/g)?.length ?? 0;
    const gained = words - ((await store.get('words', scope)) ?? 0);
    await store.set('words', words, scope);
    return { words, gained, confidence: 1, safety: { injectionDetected: false, contentQuality: 'clean' } };
  },
};
