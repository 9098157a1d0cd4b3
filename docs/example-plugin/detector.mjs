/** @type {import('sal-host/plugin').Detector} */
export default {
  id: 'wiki/links',
  kind: 'detector',
  version: '1.0.0',
  description: 'Finds [[Page name]].',
  emitsLinkKinds: ['references'],
  defaultConfidence: 'high',
  scope: 'body',
  preconditions: ['adapter=wiki/pages'],
  detect: ({ body }) =>
    [...body.matchAll(/\[\[([^[\]\n]+)\]\]/g)].map(([, target]) => ({ target, by: 'name', kind: 'references' })),
};
