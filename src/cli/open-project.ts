import { type Project, projectPath } from '../audit/graph/project.js';
import { Registry, type RegistryOptions } from '../audit/plugins/registry.js';
import type { RunPlugins } from '../audit/plugins/run-plugins.js';
import { readSettings } from '../core/settings/settings-file.js';
import type { Context } from './context.js';

export function registryOptions({ paths }: Context, cwd: string): RegistryOptions {
  const { timeoutMs } = readSettings(paths.settings).plugins;
  const run: RunPlugins | null = JSON.parse(process.env.SAL_PLUGINS || 'null');
  // A step may run sal on a state directory of its own.
  return {
    state: paths.state,
    project: projectPath(cwd),
    timeoutMs,
    run: run?.state === paths.state ? run : undefined,
  };
}

export async function openProject(cli: Context, cwd: string): Promise<Project> {
  return { registry: await Registry.open(registryOptions(cli, cwd)), rules: readSettings(cli.paths.settings).rules };
}
