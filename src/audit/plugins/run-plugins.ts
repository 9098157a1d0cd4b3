import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isWithin } from '../../workspace/file-names.js';
import { pluginFoldersIn, pluginPlaces } from './places.js';
import { isJudge, readSwitches } from './switches.js';

/** What a command of a run is told in `SAL_PLUGINS`, so that `sal` in it is judged as the run's source would be. */
export interface RunPlugins {
  state: string;
  source: string;
  root: string;
  /** Null for work in the source itself. */
  capture: string | null;
  /** The folders of the enabled plugins on which a check depends. A sandbox hides the file that says so. */
  judges: string[];
}

/** Empty on a host where no plugin has ever been enabled. */
export function pluginEnvironment(run: Omit<RunPlugins, 'judges'>): { SAL_PLUGINS?: string } {
  const { installed, switches } = pluginPlaces(run.state);
  if (!existsSync(switches)) {
    return {};
  }
  const told = (judges: string[]) => ({ SAL_PLUGINS: JSON.stringify({ ...run, judges } satisfies RunPlugins) });
  try {
    const present = [installed, join(run.source, '.sal/plugins')].flatMap(pluginFoldersIn);
    const relevant = Object.entries(readSwitches(run.state)).filter(
      ([folder]) => present.includes(folder) || (isWithin(run.source, folder) && existsSync(folder)),
    );
    const judges = relevant.filter(([, position]) => isJudge(position)).map(([folder]) => folder);
    return told(judges);
  } catch {
    // Any plugin may be a judge. That must fail a graph check, and no other command.
    return told([switches]);
  }
}
