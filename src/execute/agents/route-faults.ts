import { spawnSync } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { basename, isAbsolute } from 'node:path';
import { commandText } from '../../base/shell-words.js';
import { findProgram } from '../../executors/search-path.js';
import type { AgentRoute } from '../../protocol/agent-settings.js';
import { presets } from './presets.js';

export interface RouteFault {
  message: string;
  remedy: string;
}

/** What can be seen to be wrong with a route's program without starting it. */
export function routeFaults(name: string, route: AgentRoute, ownPath = ''): RouteFault[] {
  const [program = ''] = route.command;
  const path = route.env.PATH ?? ownPath;
  const found = findProgram(program, path, '/');
  const real = found && realpathSync(found);
  const isFrom = (npmPackage: string) => real?.includes(`/node_modules/${npmPackage}`);
  const [presetName, preset] =
    Object.entries(presets).find(([, { command, supersedes }]) =>
      [command[0], ...Object.values(supersedes ?? {})].includes(basename(program)),
    ) ?? [];
  const install = `\`npm install --global ${preset?.package}\``;
  const addAgain = commandText([
    'sal',
    'agents',
    'add',
    name,
    ...(name === presetName ? [] : [`--preset=${presetName}`]),
  ]);
  const isRenamed = preset !== undefined && basename(program) !== preset.command[0];
  const old = Object.keys(preset?.supersedes ?? {}).find(
    (npmPackage, index) => isFrom(npmPackage) || (isRenamed && !index),
  );
  const faults: RouteFault[] = [];
  if (!found) {
    const message = `The program of the route "${name}", ${program}, is not ${isAbsolute(program) ? 'there' : 'on the PATH'}.`;
    faults.push({
      message,
      remedy: preset && !old ? `Install it with ${install}.` : 'Install it, or replace the route.',
    });
  }
  if (old) {
    const message = `The route "${name}" uses ${old}, which ${preset?.package} has superseded.`;
    faults.push({
      message,
      remedy: `Run \`npm uninstall --global ${old}\`, ${install} and \`${addAgain}\`, with the route's options.`,
    });
  }
  const node = preset?.node && (!found || old || isFrom(preset.package)) ? nodeOn(path) : undefined;
  if (preset?.node && node !== undefined && node < preset.node) {
    const message = `${preset.package} needs Node ${preset.node} or later, and the PATH has Node ${node}, on which npm picks an old version of it.`;
    faults.push({ message, remedy: `Put a newer Node first on the PATH, and then run ${install}.` });
  }
  return faults;
}

/** The major version of the Node that a script's `#!/usr/bin/env node` would find. */
function nodeOn(PATH: string): number | undefined {
  const { stdout } = spawnSync('node', ['--version'], { env: { PATH }, encoding: 'utf8', timeout: 10_000 });
  return Number(/^v(\d+)/.exec(stdout ?? '')?.[1]) || undefined;
}
