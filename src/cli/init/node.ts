import { messageOf } from '../../base/errors.js';
import { usageError } from '../options.js';
import type { Project, Recipe } from './project.js';

interface Manifest {
  scripts?: Record<string, string>;
  packageManager?: string;
  workspaces?: unknown;
  dependencies?: object;
  devDependencies?: object;
}

export function nodeRecipe(project: Project): Recipe | undefined {
  if (!project.has('package.json')) {
    return undefined;
  }
  const manifest = readManifest(project);
  const isPnpm = project.has('pnpm-lock.yaml', 'pnpm-workspace.yaml') || /^pnpm@/.test(`${manifest.packageManager}`);
  const hasPackages = Boolean(manifest.workspaces) || /^packages:/m.test(project.text('pnpm-workspace.yaml'));
  const run = (script: string) => {
    const command = manifest.scripts?.[script];
    // `npm init` writes a test script that only fails.
    if (command && !/no test specified/.test(command)) {
      return `${isPnpm ? 'pnpm' : 'npm'} run ${script}`;
    }
    const inEach = isPnpm
      ? `pnpm --recursive --if-present run ${script}`
      : `npm run ${script} --workspaces --if-present`;
    return hasPackages ? inEach : undefined;
  };
  const [build, test] = [run('build'), run('test') ?? run('check') ?? run('lint')];
  return {
    kind: isPnpm ? 'a pnpm project' : 'an npm project',
    ...installation(project, manifest, { isPnpm, hasPackages }),
    isInstalled: project.has('node_modules'),
    // Without it, some test runners watch for changes and never end.
    env: { CI: '1' },
    build,
    test: test && [build, test].filter(Boolean).join(' && '),
    scratch: project.present('node_modules/.cache', 'node_modules/.vite', '.nyc_output'),
  };
}

function readManifest(project: Project): Manifest {
  try {
    return JSON.parse(project.text('package.json')) ?? {};
  } catch (error) {
    throw usageError(`package.json is not JSON: ${messageOf(error)}.`, 'Repair it, and run `sal init` again.');
  }
}

function installation(
  project: Project,
  { dependencies, devDependencies }: Manifest,
  { isPnpm, hasPackages }: { isPnpm: boolean; hasPackages: boolean },
): Pick<Recipe, 'caches' | 'setup'> {
  if (!hasPackages && Object.keys({ ...dependencies, ...devDependencies }).length === 0) {
    return {};
  }
  const [lock] = isPnpm
    ? project.present('pnpm-lock.yaml')
    : project.present('npm-shrinkwrap.json', 'package-lock.json');
  const [locked, unlocked] = isPnpm
    ? ['pnpm install --frozen-lockfile', 'pnpm install --no-lockfile']
    : ['npm ci', 'npm install --no-package-lock'];
  const fill = lock ? locked : unlocked;
  return {
    caches: [{ path: 'node_modules', key_files: ['package.json', ...(lock ? [lock] : [])], fill }],
    // Each package of a workspace has a node_modules of its own, which the cache doesn't hold.
    setup: hasPackages ? fill.replace(/^npm ci$/, 'npm install --no-save') : undefined,
  };
}
