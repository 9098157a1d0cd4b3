/** @type {import('sal-host/plugin').Audit} */
export default {
  id: 'wiki/tidy',
  kind: 'audit',
  version: '1.0.0',
  description: 'No broken links, and then no orphans.',
  composes: [
    { kind: 'rule', id: 'broken-ref', failFast: true },
    { kind: 'rule', id: 'wiki/orphan' },
  ],
  reportSchemaRef: 'tidy.schema.json',
  exitCodeMap: { fail: 10 },
  report: ({ issues }) => ({ untidy: issues.flatMap((issue) => issue.nodes) }),
};
