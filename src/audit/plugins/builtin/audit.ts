import type { Audit } from '../api.js';

export default {
  id: 'validate-all',
  kind: 'audit',
  version: '1.0.0',
  description: 'Reads every node, and runs every built-in rule.',
  composes: [
    { kind: 'rule', id: 'broken-ref' },
    { kind: 'rule', id: 'trigger-collision' },
    { kind: 'rule', id: 'superseded' },
  ],
  reportSchemaRef: 'audit.schema.json',
} satisfies Audit;
