import { join } from 'node:path';
import {
  disablePlugin,
  enablePlugin,
  examinePlugins,
  extensionRecord,
  findPlugin,
  type PluginRecord,
  pluginRecord,
} from '../audit/graph/manage-plugins.js';
import { discoverPlugins } from '../audit/plugins/discover.js';
import { mendAndEnable } from '../audit/plugins/failure.js';
import { type ExtensionKind, extensionManifests } from '../audit/plugins/manifests.js';
import { scaffoldPlugin } from '../audit/plugins/scaffold.js';
import { fieldOf } from '../base/dotted-field.js';
import { SalError } from '../base/errors.js';
import { printable, printableLines } from '../base/printable.js';
import { type Cell, fields, nextCommands, sections, suggested, table } from '../display/format.js';
import { pageOf } from '../display/page-of.js';
import type { Context } from './context.js';
import { openProject, registryOptions } from './open-project.js';
import type { InProject } from './project-option.js';

type Paged = InProject & { offset?: number };

const headings = ['PLUGIN', 'VERSION', 'FROM', 'STATUS', 'WHY'];

function pluginRow({ id, version, origin, status, enabled, reason }: PluginRecord): Cell[] {
  return [id, version, origin, { text: status, colour: enabled ? 'green' : reason ? 'red' : 'dim' }, reason];
}

function remedyFor({ id, version, reason }: PluginRecord): string | false {
  return reason !== null && version !== null && printable(`${id} stays disabled. ${mendAndEnable(id)}`);
}

export async function list(cli: Context, { cwd, offset }: Paged): Promise<void> {
  const { registry } = await openProject(cli, cwd);
  const records = registry.plugins.map((plugin) => pluginRecord(plugin, registry));
  cli.printPage(pageOf(records, offset), 'There are no more plugins.', headings, pluginRow);
}

export async function show(cli: Context, id: string, { cwd }: InProject): Promise<void> {
  const { registry } = await openProject(cli, cwd);
  cli.print({ plugin: pluginRecord(findPlugin(registry.plugins, id), registry) }, describePlugin);
}

export async function enable(cli: Context, id: string, { cwd }: InProject): Promise<void> {
  cli.print({ plugin: await enablePlugin(registryOptions(cli, cwd), id) }, describePlugin);
}

export function disable(cli: Context, id: string, { cwd }: InProject): void {
  cli.print({ plugin: disablePlugin(registryOptions(cli, cwd), id) }, describePlugin);
}

export async function doctor(cli: Context, { cwd }: InProject): Promise<void> {
  const findings = await examinePlugins(await openProject(cli, cwd));
  cli.print(findings, ({ items, warnings }) =>
    sections(
      table(headings, items.map(pluginRow)),
      items.flatMap((plugin) => remedyFor(plugin) || []).join('\n'),
      warnings.map((text) => `Warning: ${printable(text)}`).join('\n'),
    ),
  );
  process.exitCode = findings.healthy ? 0 : 1;
}

export function create(cli: Context, id: string, { cwd, kind }: InProject & { kind?: ExtensionKind[] }): void {
  const { state, project } = registryOptions(cli, cwd);
  const taken = discoverPlugins(state, project).find((plugin) => plugin.id === id);
  if (taken) {
    throw new SalError('conflict', `There is a plugin ${id} already, in ${taken.directory}.`, 'Choose another id.');
  }
  const kinds = (Object.keys(extensionManifests) as ExtensionKind[]).filter((each) => kind?.includes(each) ?? true);
  const written = scaffoldPlugin(join(project, '.sal/plugins'), id, kinds);
  const plugin = pluginRecord(findPlugin(discoverPlugins(state, project), id));
  cli.print({ plugin, files: written.files }, () =>
    sections(
      `Wrote ${written.files.join(', ')} in ${printable(written.directory)}.`,
      nextCommands([suggested(`plugins enable ${id}`, cwd), suggested('plugins doctor', cwd)]),
    ),
  );
}

/** The field that says most about an extension of each kind. */
const traits: Record<ExtensionKind, [heading: string, field: string] | null> = {
  adapter: ['KINDS', 'emits'],
  detector: ['LINKS', 'emitsLinkKinds'],
  rule: ['SEVERITY', 'defaultSeverity'],
  action: ['MODE', 'mode'],
  audit: null,
  renderer: ['FORMAT', 'format'],
};

export async function listExtensions(cli: Context, kind: ExtensionKind, { cwd, offset }: Paged): Promise<void> {
  const records = (await openProject(cli, cwd)).registry.all(kind).map(extensionRecord);
  const trait = traits[kind];
  const columns = [kind.toUpperCase(), ...(trait ? [trait[0]] : []), 'PLUGIN', 'DESCRIPTION'];
  cli.printPage(pageOf(records, offset), `There are no more ${kind}s.`, columns, (each) => [
    each.id,
    ...(trait ? [String(fieldOf(each, trait[1]))] : []),
    each.plugin,
    each.description,
  ]);
}

export async function showAction(cli: Context, id: string, { cwd }: InProject): Promise<void> {
  const loaded = (await openProject(cli, cwd)).registry.get('action', id);
  cli.print({ action: { ...extensionRecord(loaded), report_schema: loaded.schema.root } }, ({ action }) =>
    sections(
      fields({
        Action: action.id,
        Version: action.version,
        Plugin: action.plugin,
        Description: action.description,
        Mode: action.mode,
        Stability: action.stability,
        'Fan-out': action.fanOutPolicy,
        'Expected seconds': action.expectedDurationSeconds,
        'Expected tools': action.expectedTools?.join(', '),
        Priority: action.defaultPriority,
        Precondition: JSON.stringify(action.precondition),
        Preconditions: action.preconditions.join(', '),
      }),
      printableLines(`Its report must fit:\n${JSON.stringify(action.report_schema, null, 2)}`),
      nextCommands([suggested(`queue submit ${action.id} --all`, cwd)]),
    ),
  );
}

function describePlugin({ plugin }: { plugin: PluginRecord }): string {
  const extensions = plugin.extensions.map(({ kind, id, version, description }) => [kind, id, version, description]);
  return sections(
    fields({
      Plugin: plugin.id,
      Version: plugin.version,
      Description: plugin.description,
      Status: plugin.status,
      Why: plugin.reason,
      Folder: plugin.directory,
      Storage: plugin.storage,
    }),
    extensions.length > 0 && table(['KIND', 'ID', 'VERSION', 'DESCRIPTION'], extensions),
    remedyFor(plugin),
  );
}
