import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SalError } from '../../base/errors.js';
import { validate } from '../../base/validation.js';
import { type ExtensionKind, pluginManifest, specVersion } from './manifests.js';

const typeNames = {
  adapter: 'Adapter',
  detector: 'Detector',
  rule: 'Rule',
  action: 'LocalAction',
  audit: 'Audit',
  renderer: 'Renderer',
};

/** The fields of each kind's extension, after those that all have. None of them makes a check fail. */
const bodies: Record<ExtensionKind, (id: string, kinds: ExtensionKind[]) => string> = {
  adapter: (id) => `description: 'Every file named *.${id}.md at the top of the project is a note.',
  emits: ['note'],
  defaultRefreshAction: { note: 'summarize' },
  classify: ({ path }) => (!path.includes('/') && path.endsWith('.${id}.md') ? 'note' : null),`,
  detector: () => `description: 'Finds [[name]], where a node has that name.',
  emitsLinkKinds: ['references'],
  defaultConfidence: 'medium',
  scope: 'body',
  detect: ({ body }) =>
    [...body.matchAll(/\\[\\[([\\w -]+)\\]\\]/g)].map(([, target]) => ({
      target,
      by: 'name',
      kind: 'references',
      tentative: true,
    })),`,
  rule: (id) => `description: 'A skill or agent that has no description.',
  emitsRuleIds: ['${id}/rule'],
  // An error fails \`sal graph check\`, and a warning fails it with --strict.
  defaultSeverity: 'info',
  preconditions: ['kind=skill', 'kind=agent'],
  evaluate: ({ nodes }) =>
    nodes
      .filter((node) => node.description === null)
      .map(({ path }) => ({ nodes: [path], message: \`\${path} has no description.\` })),`,
  action: () => `description: "Counts a node's words.",
  mode: 'local',
  reportSchemaRef: 'action.schema.json',
  run: ([node]) => ({
    words: node.body.match(/\\S+/g)?.length ?? 0,
    confidence: 1,
    safety: { injectionDetected: false, contentQuality: 'clean' },
  }),`,
  audit: (id, kinds) => `description: 'Runs some rules in order.',
  composes: [{ kind: 'rule', id: 'broken-ref' }${kinds.includes('rule') ? `, { kind: 'rule', id: '${id}/rule' }` : ''}],
  reportSchemaRef: 'audit.schema.json',
  report: ({ issues }) => ({ messages: issues.map(({ message }) => message) }),`,
  renderer: (id) => `description: 'One line for each node, as JSON.',
  format: '${id}-lines',
  render: ({ nodes }) => nodes.map(({ kind, path }) => \`\${JSON.stringify([kind, path])}\\n\`).join(''),`,
};

const schemas: Partial<Record<ExtensionKind, object>> = {
  action: {
    allOf: [{ $ref: 'report-base.schema.json' }],
    required: ['words'],
    properties: { words: { type: 'integer' } },
  },
  audit: { type: 'object', required: ['messages'], properties: { messages: { type: 'array' } } },
};

/** Writes a working plugin with one extension of each of `kinds` into a new folder under `parent`. */
export function scaffoldPlugin(parent: string, id: string, kinds: ExtensionKind[]) {
  const manifest = {
    id,
    version: '0.1.0',
    specCompat: `^${specVersion}`,
    extensions: kinds.map((kind) => `${kind}.mjs`),
  };
  validate(pluginManifest, manifest, 'plugin');
  const directory = join(parent, id);
  if (existsSync(directory)) {
    throw new SalError('conflict', `${directory} exists already.`, 'Choose another id, or remove it.');
  }
  const json = (value: object) => `${JSON.stringify(value, null, 2)}\n`;
  const files: Record<string, string> = {};
  for (const kind of kinds) {
    const common = `id: '${id}/${kind}',\n  kind: '${kind}',\n  version: '0.1.0',`;
    const type = `/** @type {import('sal-host/plugin').${typeNames[kind]}} */`;
    files[`${kind}.mjs`] = `${type}\nexport default {\n  ${common}\n  ${bodies[kind](id, kinds)}\n};\n`;
    if (schemas[kind]) {
      files[`${kind}.schema.json`] = json(schemas[kind]);
    }
  }
  // Last, because a folder is a plugin from the moment that it has this.
  files['plugin.json'] = json(manifest);
  mkdirSync(directory, { recursive: true });
  for (const [name, text] of Object.entries(files)) {
    writeFileSync(join(directory, name), text, { flag: 'wx' });
  }
  return { directory, files: Object.keys(files) };
}
