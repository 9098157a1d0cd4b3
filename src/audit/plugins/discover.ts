import { statSync } from 'node:fs';
import { basename, join } from 'node:path';
import satisfies from 'semver/functions/satisfies.js';
import { readText } from '../../base/documents.js';
import { messageOf } from '../../base/errors.js';
import { packageRoot } from '../../base/installation.js';
import { validate } from '../../base/validation.js';
import { type PluginManifest, pluginManifest, specVersion } from './manifests.js';
import { pluginFoldersIn, pluginPlaces } from './places.js';
import { readSwitches, type Switch } from './switches.js';

export interface Plugin extends Switch {
  id: string;
  origin: 'builtin' | 'state' | 'project';
  directory: string;
  /** Null when `plugin.json` is invalid. */
  manifest: PluginManifest | null;
  /** Set where `directory` is a copy from a run's capture: the project that it was enabled for. */
  copiedFrom?: string;
}

/** Reads the manifests, and runs no code. In the order of loading, in which the first to take a name keeps it. */
export function discoverPlugins(state: string, project: string): Plugin[] {
  const switches = readSwitches(state);
  const order = Object.keys(switches);
  const within = (parent: string, origin: Plugin['origin']) =>
    pluginFoldersIn(parent)
      .sort((left, right) => order.indexOf(left) - order.indexOf(right))
      .map((directory) => describePlugin(directory, origin, switches[directory]));
  return [
    describePlugin(join(packageRoot, 'dist/audit/plugins/builtin'), 'builtin', {
      status: 'enabled',
      reason: null,
      kinds: [],
    }),
    ...within(pluginPlaces(state).installed, 'state'),
    ...within(join(project, '.sal', 'plugins'), 'project'),
  ].filter((plugin, index, all) => all.findIndex(({ directory }) => directory === plugin.directory) === index);
}

export function describePlugin(directory: string, origin: Plugin['origin'], position?: Switch): Plugin {
  const kinds = position?.kinds ?? [];
  let written: { id?: unknown } | null = null;
  try {
    written = JSON.parse(readPluginFile(join(directory, 'plugin.json')));
    const manifest = validate(pluginManifest, written, 'plugin.json');
    const plugin = { id: manifest.id, origin, directory, manifest, kinds };
    if (!satisfies(specVersion, manifest.specCompat)) {
      const reason = `Its specCompat is ${manifest.specCompat}, and this build of sal implements ${specVersion}.`;
      return { ...plugin, status: 'incompatible-spec', reason };
    }
    return { ...plugin, status: 'disabled', reason: null, ...position };
  } catch (error) {
    const id = typeof written?.id === 'string' ? written.id : basename(directory);
    const reason = error instanceof SyntaxError ? `plugin.json is not JSON: ${error.message}.` : messageOf(error);
    return { id, origin, directory, manifest: null, kinds, status: 'invalid-manifest', reason };
  }
}

/** Opening a FIFO would block for ever. */
export function readPluginFile(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isFile() === false) {
    throw new Error(`${path} is not a regular file.`);
  }
  return readText(path).replaceAll('\r\n', '\n');
}
