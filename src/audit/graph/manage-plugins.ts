import { basename } from 'node:path';
import { notFound, SalError } from '../../base/errors.js';
import { globMatcher } from '../../workspace/path-patterns.js';
import type { Graph } from '../plugins/api.js';
import { discoverPlugins, type Plugin } from '../plugins/discover.js';
import type { Loaded } from '../plugins/load-plugin.js';
import type { ExtensionKind } from '../plugins/manifests.js';
import { Registry, type RegistryOptions } from '../plugins/registry.js';
import { readSwitches, setSwitch } from '../plugins/switches.js';
import { listMarkdown } from './files.js';
import type { Project } from './project.js';
import { evaluateRule } from './rules.js';
import { despiteFailures, scanProject } from './scan.js';

export type PluginRecord = ReturnType<typeof pluginRecord>;

/** Its extensions are known only while it is enabled, because reading them runs its code. */
export function pluginRecord(plugin: Plugin, registry?: Registry) {
  const { id, status, reason, origin, directory, manifest } = plugin;
  return {
    id,
    version: manifest?.version ?? null,
    description: manifest?.description ?? null,
    enabled: status === 'enabled',
    status,
    reason,
    origin,
    directory,
    storage: manifest?.storage?.mode ?? null,
    extensions: (registry?.all() ?? []).filter(({ owner }) => owner.plugin === plugin).map((each) => each.manifest),
  };
}

export function extensionRecord<Kind extends ExtensionKind>({ manifest, owner }: Loaded<Kind>) {
  return { ...manifest, plugin: owner.plugin.id };
}

/** Of two with one id, the one that is enabled, or else the user's own before the project's. */
export function findPlugin(plugins: Plugin[], id: string): Plugin {
  // The id in an invalid manifest may be the very mistake, so the folder's name finds that one too.
  const named = plugins.filter((each) => each.id === id || (!each.manifest && basename(each.directory) === id));
  const plugin = named.find(({ status }) => status === 'enabled') ?? named[0];
  if (!plugin) {
    throw notFound(
      'plugin',
      id,
      "See `sal plugins list`. A plugin's folder goes in STATE/plugins or the project's .sal/plugins.",
    );
  }
  return plugin;
}

export async function enablePlugin(options: RegistryOptions, id: string): Promise<PluginRecord> {
  let plugin = findPlugin(discoverPlugins(options.state, options.project), id);
  let registry: Registry | undefined;
  if (plugin.manifest && plugin.status !== 'incompatible-spec') {
    const { directory, kinds: earlierKinds } = plugin;
    registry = await Registry.open({ ...options, run: undefined }, directory);
    plugin = registry.plugins.find((each) => each.directory === directory) ?? plugin;
    if (plugin.origin !== 'builtin') {
      const { status, reason } = plugin;
      // A plugin that has never been in use takes no rule away by failing.
      setSwitch(options.state, directory, {
        status,
        reason,
        kinds: status === 'enabled' ? plugin.kinds : earlierKinds,
      });
    }
  }
  if (plugin.status !== 'enabled') {
    const message = `The plugin ${id} can't be enabled (${plugin.status}): ${plugin.reason}`;
    throw new SalError('invalid_input', message, null, { status: plugin.status });
  }
  return pluginRecord(plugin, registry);
}

export function disablePlugin({ state, project }: RegistryOptions, id: string): PluginRecord {
  const plugin = findPlugin(discoverPlugins(state, project), id);
  if (plugin.origin === 'builtin') {
    throw new SalError('invalid_input', "The built-in plugin can't be disabled.");
  }
  setSwitch(state, plugin.directory, { status: 'disabled', reason: null, kinds: [] });
  return pluginRecord({ ...plugin, status: 'disabled', reason: null });
}

/** The project's plugins that nobody has enabled or disabled here, as in a fresh clone. */
export function undecidedPlugins({ plugins, options }: Registry): Plugin[] {
  const switches = readSwitches(options.state);
  return plugins.filter(
    ({ origin, status, directory }) => origin === 'project' && status === 'disabled' && !switches[directory],
  );
}

/** Tries the enabled plugins on the project itself. */
export async function examinePlugins(project: Project) {
  const { registry } = project;
  const { graph } = await scanProject(project);
  const { paths } = listMarkdown(registry.options.project, registry.options.state);
  const idle = registry
    .all('adapter')
    .filter(({ manifest: { roots } }) => roots?.length && !paths.some(globMatcher(roots)))
    .map(({ manifest }) => `No file of this project is under the roots of the adapter ${manifest.id}.`);
  const breaches = graph.issues.filter(({ rule_id }) => /-violation$|^adapter-ambiguous$/.test(rule_id));
  const unsteady = await despiteFailures(() => unsteadyRules(project, graph));
  const items = registry.plugins.map((plugin) => pluginRecord(plugin, registry));
  return {
    healthy: items.every(({ reason }) => reason === null),
    items,
    warnings: [...registry.warnings, ...idle, ...unsteady, ...breaches.map(({ message }) => message)],
  };
}

/** Nothing can prove a rule deterministic, but two different answers prove that it is not. */
async function unsteadyRules(project: Project, graph: Graph): Promise<string[]> {
  const warnings: string[] = [];
  for (const rule of project.registry.all('rule').filter(({ owner }) => owner.plugin.origin !== 'builtin')) {
    const answer = async () => JSON.stringify(await evaluateRule(project, rule, graph));
    const first = await answer();
    if (first !== (await answer())) {
      warnings.push(`The rule ${rule.manifest.id} gave different issues for the same graph.`);
    }
  }
  return warnings;
}
