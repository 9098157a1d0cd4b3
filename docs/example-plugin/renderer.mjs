/** @type {import('sal-host/plugin').Renderer} */
export default {
  id: 'wiki/pairs',
  kind: 'renderer',
  version: '1.0.0',
  description: 'One link a line, as a JSON pair.',
  format: 'pairs',
  contentType: 'application/jsonl',
  render: ({ links }) => links.map(({ source, target }) => `${JSON.stringify([source, target])}\n`).join(''),
};
