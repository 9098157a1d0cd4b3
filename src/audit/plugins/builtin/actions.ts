import type { LocalAction, PromptAction } from '../api.js';
import { proseLines } from './prose.js';

const outline: LocalAction = {
  id: 'outline',
  kind: 'action',
  version: '1.0.0',
  description: "Lists a node's headings and counts its words. It does not look for injection.",
  mode: 'local',
  reportSchemaRef: 'outline.schema.json',
  run: ([{ body }]) => ({
    headings: proseLines(body).flatMap((line) => {
      const [, marks, text = ''] = /^ {0,3}(#{1,6})[ \t](.*)$/.exec(line) ?? [];
      return marks ? [{ level: marks.length, text: text.trim().replace(/\s#+$/, '').trim() }] : [];
    }),
    words: body.match(/\S+/g)?.length ?? 0,
    confidence: 1,
    safety: { injectionDetected: false, contentQuality: 'clean' },
  }),
};

const summarize: PromptAction = {
  id: 'summarize',
  kind: 'action',
  version: '1.0.0',
  description: 'Has an agent say what a node does and when it applies.',
  mode: 'invocation-template',
  expectedDurationSeconds: 120,
  promptTemplateRef: 'summarize.txt',
  reportSchemaRef: 'summarize.schema.json',
};

export default [outline, summarize];
