import { shellQuote } from '../../base/shell-words.js';
import type { Project, Recipe } from './project.js';

const manifests = ['pyproject.toml', 'setup.py', 'setup.cfg'];
const testFile = /(^|\/)(test[^/]*|[^/]*_test)\.py$/;
const filesSampled = 50;

interface Interpreter extends Pick<Recipe, 'caches' | 'env'> {
  python: string;
  hasPytest: boolean;
}

export function pythonRecipe(project: Project): Recipe | undefined {
  const requirements = project.names().filter((name) => /^requirements([-_](dev|tests?))?\.txt$/.test(name));
  const [directory] = project.present('tests', 'test', 'testing');
  const below = directory ? project.names(directory, { recursive: true }).map((name) => `${directory}/${name}`) : [];
  const tests = [...project.names(), ...below].filter((path) => testFile.test(path));
  if (!project.has(...manifests) && requirements.length === 0 && tests.length === 0) {
    return undefined;
  }
  const sample = tests.slice(0, filesSampled).map((path) => project.text(path));
  const needsPytest = sample.some((text) => /\bpytest\b/.test(text) || !/\bunittest\b/.test(text));
  const { python, hasPytest, ...installation } = interpreter(project, requirements, needsPytest);
  // unittest doesn't look into a directory that is not a package.
  const start =
    below.some((path) => testFile.test(path)) && !project.has(`${directory}/__init__.py`) ? ` -s ${directory}` : '';
  const runner = hasPytest || needsPytest ? 'pytest' : `unittest discover${start}`;
  return {
    kind: 'a Python project',
    ...installation,
    test: tests.length > 0 || /pytest/.test(project.text('pyproject.toml')) ? `${python} -m ${runner}` : undefined,
    scratch: ['.pytest_cache', ...project.present('.coverage', '.hypothesis', '.tox', '.nox')],
  };
}

/** The project's own virtualenv, or else the Python on PATH if that will do, or else a virtualenv made for the run. */
function interpreter(project: Project, requirements: string[], needsPytest: boolean): Interpreter {
  const hasDependencies =
    requirements.length > 0 ||
    manifests.some((name) =>
      /^\s*(dependencies|install_requires)\s*=\s*(?!\s|\[\s*\])|poetry\.dep|^dynamic|^\[dependency-groups/m.test(
        project.text(name),
      ),
    );
  const own = ['.venv', ...project.names()].find((name) => project.has(`${name}/pyvenv.cfg`));
  const python = own ? `${own}/bin/python` : 'python3';
  if (own || !hasDependencies) {
    const hasPytest = project.canImport(python, 'pytest');
    if (hasPytest || !needsPytest) {
      // Nothing says that the project is installed there.
      return { python: shellQuote(python), hasPytest, env: project.has('src') ? { PYTHONPATH: 'src' } : undefined };
    }
  }
  const key_files = [...project.present(...manifests, 'uv.lock'), ...requirements];
  const fill = project.has('uv.lock') ? 'uv sync --frozen && uv pip install pytest' : pipFill(project, requirements);
  return { python: '.venv/bin/python', hasPytest: true, caches: [{ path: '.venv', key_files, fill }] };
}

function pipFill(project: Project, requirements: string[]): string {
  const pyproject = project.text('pyproject.toml');
  const isPackage = project.has('setup.py') || /^\[build-system\]/m.test(pyproject);
  const [extra] = listedUnder('project.optional-dependencies', pyproject);
  const [group] = listedUnder('dependency-groups', pyproject);
  const wanted = [
    ...requirements.map((name) => `-r ${name}`),
    ...(isPackage || /^\[project\]/m.test(pyproject) ? [`-e ${shellQuote(extra ? `.[${extra}]` : '.')}`] : []),
    ...(group ? [`--group ${group}`] : []),
  ];
  // The pip that comes with Python may be too old to know groups.
  const installs = [...(group ? ['--upgrade pip'] : []), [...wanted, 'pytest'].join(' ')];
  return ['python3 -m venv .venv', ...installs.map((words) => `.venv/bin/pip install -q ${words}`)].join(' && ');
}

/** The lists in a table of pyproject.toml that hold what tests need, the likeliest first. */
function listedUnder(table: string, pyproject: string): string[] {
  const body = pyproject.split(/^\[/m).find((section) => section.startsWith(`${table}]`)) ?? '';
  return ['test', 'tests', 'testing', 'dev'].filter((name) => new RegExp(`^${name}\\s*=`, 'm').test(body));
}
