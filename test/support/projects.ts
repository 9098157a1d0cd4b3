import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { projectRoot, writeTree } from './files.ts';

const pnpm = join(projectRoot, 'test/rigs/pnpm/node_modules/.bin/pnpm');

const shell = (cwd, script) =>
  execFileSync('/bin/sh', ['-ec', script], { cwd, env: { PATH: process.env.PATH, HOME: join(cwd, '..'), PWD: cwd } });

/** Small projects, each set up with its real tools: the programs it needs, its check, and a step of either kind. */
export const projects = {
  python: {
    needs: ['/usr/bin/python3', 'pytest-3'],
    check: '.venv/bin/python -m pytest -q && test "$(.venv/bin/double)" = 4',
    edited: 'lib/twice.py',
    breaks: "echo 'def twice(n): return 0' >> lib/twice.py",
    harmless: "echo '# A remark.' >> lib/twice.py",
    make(directory) {
      writeTree(directory, {
        'pyproject.toml': [
          '[project]\nname = "doubling"\nversion = "1"\nscripts = { double = "doubling.twice:main" }',
          '[tool.setuptools]\npackages = ["doubling"]\npackage-dir = { doubling = "lib" }\n',
        ].join('\n'),
        'lib/__init__.py': '',
        'lib/twice.py': 'def twice(n): return 2 * n\ndef main(): print(twice(2))\n',
        'test/test_twice.py': 'from doubling.twice import twice\ndef test_twice(): assert twice(2) == 4\n',
      });
      shell(
        directory,
        `/usr/bin/python3 -m venv --without-pip --system-site-packages .venv
         .venv/bin/python -m pip install -q --no-index --no-build-isolation --use-pep517 -e .
         ${this.check}`,
      );
    },
  },
  cmake: cmakeProject('Unix Makefiles', 'make'),
  ninja: cmakeProject('Ninja', 'ninja'),
  pnpm: {
    needs: [pnpm],
    check: 'cd app && node_modules/.bin/double',
    edited: 'lib/index.js',
    breaks: "echo 'module.exports = () => 0;' >> lib/index.js",
    harmless: "echo '// A remark.' >> lib/index.js",
    make(directory) {
      const manifest = (name, fields) => JSON.stringify({ name, version: '1.0.0', ...fields });
      writeTree(directory, {
        '.gitignore': 'node_modules\n',
        'package.json': manifest('all', { private: true }),
        'pnpm-workspace.yaml': 'packages: [app, lib]\n',
        'lib/package.json': manifest('twice'),
        'lib/index.js': 'module.exports = (n) => 2 * n;\n',
        // The tool doesn't declare what it requires, so only the NODE_PATH in pnpm's shim leads to that.
        'tool/package.json': manifest('tool', { bin: { double: 'main.js' } }),
        'tool/main.js': "#!/usr/bin/env node\nrequire('node:assert').equal(require('twice')(2), 4);\n",
        'app/package.json': manifest('app', { dependencies: { tool: 'file:../tool', twice: 'workspace:*' } }),
      });
      shell(directory, `'${pnpm}' install --offline --silent; ${this.check}`);
    },
  },
};

function cmakeProject(generator, tool) {
  return {
    needs: ['cmake', 'cc', tool],
    check: `${tool} -C build && build/double`,
    edited: 'twice.c',
    breaks: "echo '#error broken' >> twice.c",
    harmless: "echo '/* A remark. */' >> twice.c",
    make(directory) {
      writeTree(directory, {
        'CMakeLists.txt':
          'cmake_minimum_required(VERSION 3.13)\nproject(double C)\nadd_executable(double main.c twice.c)\n',
        'main.c': 'int twice(int);\nint main(void) { return twice(2) != 4; }\n',
        'twice.c': 'int twice(int n) { return 2 * n; }\n',
      });
      shell(directory, `cmake -G '${generator}' -S . -B build; ${this.check}`);
    },
  };
}
