import { mkdtempSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { realPath, statePaths } from '../../base/state-paths.js';
import { removeTree } from '../../storage/removal.js';
import { Artifact } from '../../workspace/artifacts.js';
import { isWithin } from '../../workspace/file-names.js';
import { unpackUnder } from '../../workspace/unpack.js';
import { describePlugin, discoverPlugins, type Plugin } from './discover.js';
import type { RunPlugins } from './run-plugins.js';
import { readSwitches } from './switches.js';

/**
 * The plugins of a project inside a run. Those of its source are taken from the capture, because a step may have
 * changed the root's, and a person the source's. Each judge that can't be had is listed as a fault.
 */
export function discoverInRun(run: RunPlugins, project: string): Plugin[] {
  const home = isWithin(run.root, project) ? join(run.source, relative(run.root, project)) : project;
  const found = discoverPlugins(run.state, home);
  const isOwn = (folder: string) => dirname(folder) === join(home, '.sal/plugins');
  const isListed = (folder: string) => found.some(({ directory }) => directory === folder);
  const switches = readSwitches(run.state);
  const isCaptured = (folder: string) => home !== project && isWithin(run.source, folder) && folder in switches;
  const removed = Object.keys(switches)
    .filter((folder) => isOwn(folder) && isCaptured(folder) && !isListed(folder))
    .flatMap((folder) => fromCapture(run, folder, home) ?? []);
  const plugins = [
    ...found.flatMap((plugin) =>
      plugin.origin === 'project' && isCaptured(plugin.directory) && switches[plugin.directory]?.status !== 'disabled'
        ? (fromCapture(run, plugin.directory, home) ??
          lost(plugin.directory, "it is not in the run's capture.", plugin))
        : plugin,
    ),
    ...removed,
  ];
  const isOfOtherProject = (folder: string) =>
    isWithin(run.source, folder) && dirname(folder).endsWith('/.sal/plugins') && !isOwn(folder);
  const hidden = run.judges.filter((folder) => !(folder in switches) && !isOfOtherProject(folder));
  const leadsHere = (folder: string) =>
    realPath(join(run.root, relative(run.source, join(folder, '../../..')))) === project;
  const displaced = run.judges.filter((folder) => isOfOtherProject(folder) && leadsHere(folder));
  const ofSource = [
    ...plugins.filter(({ directory }) => !hidden.includes(directory)),
    ...hidden.map((folder) => lost(folder, 'the state directory is hidden from this command, as in a sandbox.')),
    ...displaced.map((folder) => lost(folder, "its project's directory has been replaced by a link.")),
  ];
  return home === project ? ofSource : withThoseOfRoot(run, project, ofSource);
}

/** A command of the run may enable a plugin of the root, which then judges too, but never in place of the source's. */
function withThoseOfRoot({ state, root }: RunPlugins, project: string, ofSource: Plugin[]): Plugin[] {
  const switches = readSwitches(state);
  const added = discoverPlugins(state, project).filter(
    ({ id, origin, directory }) =>
      origin === 'project' &&
      isWithin(root, directory) &&
      ofSource.every((other) => other.id !== id || (other.status === 'disabled' && directory in switches)),
  );
  return [...ofSource.filter(({ id }) => !added.some((other) => other.id === id)), ...added];
}

function lost(directory: string, reason: string, { id = basename(directory), kinds = ['rule'] }: Partial<Plugin> = {}) {
  return { id, origin: 'project', directory, manifest: null, status: 'load-error', reason, kinds } satisfies Plugin;
}

/** Unpacks a plugin's folder into a directory that lasts as long as this process. */
function fromCapture({ state, source, capture }: RunPlugins, folder: string, home: string): Plugin | undefined {
  const position = readSwitches(state)[folder];
  const inCapture = relative(source, folder);
  try {
    const artifact = new Artifact(statePaths(state), capture ?? '');
    const entries = artifact.manifest.entries.filter(({ path }) => inCapture === '' || isWithin(inCapture, path));
    if (!entries.some(({ path }) => path === join(inCapture, 'plugin.json'))) {
      return undefined;
    }
    const top = realPath(mkdtempSync(join(tmpdir(), 'sal-plugin-')));
    process.once('exit', () => removeTree(top));
    // The packages that it imports are the source's, which no step has touched.
    symlinkSync(join(home, 'node_modules'), join(top, 'node_modules'));
    const copy = join(top, basename(folder));
    for (const entry of entries) {
      unpackUnder(copy, artifact, { ...entry, path: relative(inCapture, entry.path) });
    }
    return { ...describePlugin(copy, 'project', position), copiedFrom: home };
  } catch (error) {
    return lost(folder, messageOf(error), position);
  }
}
