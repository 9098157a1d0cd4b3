import { limits } from '../base/limits.js';
import { type Project, projectPath } from '../graph/project.js';
import { Registry, type RegistryOptions } from '../plugins/registry.js';
import type { Page } from '../protocol/method.js';
import { readSettings } from '../settings/settings-file.js';
import type { Context } from './context.js';

export function registryOptions({ paths }: Context, cwd: string): RegistryOptions {
  return { state: paths.state, project: projectPath(cwd), timeoutMs: readSettings(paths.settings).plugins.timeoutMs };
}

export async function openProject(cli: Context, cwd: string): Promise<Project> {
  return { registry: await Registry.open(registryOptions(cli, cwd)), rules: readSettings(cli.paths.settings).rules };
}

export function pageOf<Item>(items: Item[], offset = 0): Page<Item> {
  const end = offset + limits.pageItems;
  return { items: items.slice(offset, end), next_offset: end < items.length ? end : null };
}
