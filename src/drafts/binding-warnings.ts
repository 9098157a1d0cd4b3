import { existsSync, readFileSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { commandText } from '../base/shell-words.js';
import { realPath } from '../base/state-paths.js';
import type { Binding } from '../protocol/records.js';
import { listDirectory } from '../storage/list-directory.js';
import { isWithin } from '../workspace/file-names.js';
import { PathText } from '../workspace/relocation/path-text.js';

/** What would make the checks of a run in a copy say less than they seem to. */
export function bindingWarnings(binding: Binding): string[] {
  const { plan, executor, workspace } = binding;
  const source = new PathText([workspace.source]);
  const namesSource = (text: string) => source.spellingIn(Buffer.from(text)) !== undefined;
  const isUnchecked = plan.verify !== undefined && plan.acceptance.length === 0;
  return [
    ...(isUnchecked ? ['`verify: clean` has nothing to run, because the plan has no acceptance check.'] : []),
    // bubblewrap shows the root at the source's path.
    ...(executor.engine !== 'bubblewrap' ? [...inPlan(binding, namesSource), ...inPython(binding, namesSource)] : []),
  ];
}

function inPlan({ plan }: Binding, namesSource: (text: string) => boolean): string[] {
  const { PATH, ...variables } = plan.env;
  const fills = (plan.caches ?? []).map(({ fill }) => ({ key: 'fill', command: fill }));
  const commands = [
    ...fills,
    { key: 'setup', command: plan.setup },
    { key: 'when', command: plan.when },
    ...plan.steps,
  ];
  const parts = [...commands, ...plan.acceptance].map(({ key, command = '' }) => [key, commandText(command)] as const);
  const keys = [...parts, ...Object.entries(variables)].filter(([, text]) => namesSource(text)).map(([key]) => key);
  const warning = `The plan names the source by its absolute path (${keys.slice(0, 5).join(', ')}), which leads out of the run's copy. Use a relative path, or $SAL_ROOT.`;
  return keys.length > 0 ? [warning] : [];
}

/** Poetry, pipenv and conda keep an environment outside the project, where no copy can be made to stand in for it. */
function inPython({ environment, workspace }: Binding, namesSource: (text: string) => boolean): string[] {
  const prefixes = (environment.PATH ?? '').split(':').filter(isAbsolute).map(dirname);
  const isEnvironment = (prefix: string) => ['pyvenv.cfg', 'conda-meta'].some((name) => existsSync(join(prefix, name)));
  return [...new Set(prefixes)]
    .filter((prefix) => isEnvironment(prefix) && !isWithin(workspace.source, realPath(prefix)))
    .filter((prefix) => editableInstalls(prefix).some(namesSource))
    .map(
      (prefix) =>
        `The Python environment ${prefix} imports this project from the source, so checks would test the source and not the run's copy. Keep the environment inside the project, or use a sandbox.`,
    );
}

function editableInstalls(prefix: string): string[] {
  const inside = (directory: string) => listDirectory(directory).map((name) => join(directory, name));
  try {
    return inside(join(prefix, 'lib'))
      .filter((path) => /\/python[\d.]+t?$/.test(path))
      .flatMap((path) => inside(join(path, 'site-packages')))
      .filter((path) => /(\.pth|\.egg-link|\/__editable__[^/]*\.py)$/.test(path))
      .map((path) => readFileSync(path, 'utf8'));
  } catch {
    // An environment that can't be read is no reason to refuse the job.
    return [];
  }
}
