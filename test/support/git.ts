import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { git, gitEnvironment, writeTree } from './files.ts';

const { GIT_CONFIG_GLOBAL, ...identity } = gitEnvironment;
let schedules = 0;

/**
 * Runs a script in a capture of `cwd`, or in a checkout if `source` is `git:REF`. The script must succeed.
 * Returns its output, its occurrence and the warnings at definition. `plan` and `params` add to the request.
 */
export async function runIn(host, cwd, script, { source = 'frozen', plan, ...params } = {}) {
  const steps = [{ command: `set -e; ${script}` }];
  const request = { cwd, name: `git-${++schedules}`, source, plan: { steps, env: identity, ...plan }, ...params };
  const { definition, warnings } = await host.client.mutate('schedules.add', request);
  const started = await host.client.mutate('schedules.run', { definition_id: definition.id });
  const { occurrence } = await host.wait(started.occurrence.id);
  const output = await host.output(occurrence.id);
  expect(occurrence.state, `${occurrence.message}\n${output}`).toBe('succeeded');
  const ofScript = output.replace(/^branch sal\/.*\n/m, '');
  return { output: ofScript, occurrence, warnings, changed: occurrence.result.changes.map(({ path }) => path) };
}

export function configure(repository, settings) {
  for (const [key, value] of Object.entries(settings)) {
    git(repository, 'config', '--add', key, value);
  }
}

export function writeScript(directory, path, script) {
  chmodSync(join(writeTree(directory, { [path]: `#!/bin/sh\n${script}\n` }), path), 0o755);
}

export function addSubmodule(parent, url, path, ...options) {
  const submodule = (...args) => git(parent, '-c', 'protocol.file.allow=always', 'submodule', '-q', ...args);
  submodule('add', ...options, url, path);
  submodule('update', '--init', '--recursive');
  git(parent, 'commit', '-qm', `Add ${path}`);
}
