import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';
import { enablePlugin } from '../../dist/audit/graph/manage-plugins.js';
import { Registry } from '../../dist/audit/plugins/registry.js';
import { writeTree } from './files.ts';

export const cleanReport = { confidence: 1, safety: { injectionDetected: false, contentQuality: 'clean' } };

const requiredFields = {
  adapter: { emits: ['note'], defaultRefreshAction: { note: 'summarize' }, classify: '() => null' },
  detector: { emitsLinkKinds: ['references'], defaultConfidence: 'low', detect: '() => []' },
  rule: { emitsRuleIds: ['found'], defaultSeverity: 'error', evaluate: '() => []' },
  action: { mode: 'local', reportSchemaRef: 'any.json', run: '() => clean' },
  audit: { composes: [{ kind: 'rule', id: 'broken-ref' }], reportSchemaRef: 'any.json' },
  renderer: { format: 'mine', render: '() => ""' },
};
const methods = ['classify', 'detect', 'evaluate', 'run', 'accepts', 'report', 'render'];

/** An extension with its required fields filled in. A method is given as source text, which may use `clean` and `fs`. */
export function extension(kind, id, fields = {}) {
  const members = Object.entries({ id, kind, version: '1.0.0', ...requiredFields[kind], ...fields })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}: ${methods.includes(name) ? value : JSON.stringify(value)}`);
  return `{ ${members.join(', ')} }`;
}

/** Writes a plugin into a project. `files` adds files, `prelude` runs on import, and the rest goes in `plugin.json`. */
export function writePlugin(project, id, extensions, { files = {}, prelude = '', ...manifest } = {}) {
  return writeTree(join(project, '.sal/plugins', id), {
    'plugin.json': JSON.stringify({
      id,
      version: '1.0.0',
      specCompat: '^0.4.0',
      extensions: ['main.mjs'],
      ...manifest,
    }),
    'main.mjs': `import fs from 'node:fs';
      const clean = ${JSON.stringify(cleanReport)};
      ${prelude}
      export default [${extensions.join(', ')}];`,
    'any.json': '{}',
    ...files,
  });
}

export function installPlugin(state, project, id, extensions, options) {
  writePlugin(project, id, extensions, options);
  return enablePlugin({ state, project, timeoutMs: 30_000 }, id);
}

/** A project as the graph commands open it. */
export async function openProject(state, project, rules = {}) {
  return { registry: await Registry.open({ state, project, timeoutMs: 30_000 }), rules };
}

/** No event announces the end of another program's child. A zombie counts as dead. */
export function deathOf(pid) {
  const state = () => spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout.trim();
  return expect.poll(state, { timeout: 30_000, interval: 100 }).toMatch(/^(Z|$)/);
}
