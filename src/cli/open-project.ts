import { type Project, projectPath } from '../audit/graph/project.js';
import { Registry, type RegistryOptions } from '../audit/plugins/registry.js';
import { readSettings } from '../core/settings/settings-file.js';
import type { Context } from './context.js';

export function registryOptions({ paths }: Context, cwd: string): RegistryOptions {
  return { state: paths.state, project: projectPath(cwd), timeoutMs: readSettings(paths.settings).plugins.timeoutMs };
}

export async function openProject(cli: Context, cwd: string): Promise<Project> {
  return { registry: await Registry.open(registryOptions(cli, cwd)), rules: readSettings(cli.paths.settings).rules };
}
