import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { readPlan } from '../../dist/client/read-plan.js';
import { writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';
import { projects } from '../support/projects.ts';

const manifest = (fields) => JSON.stringify({ version: '1.0.0', ...fields });
const library = (version) => ({
  'lib/package.json': manifest({ name: 'twice' }),
  'lib/index.js': 'module.exports = (n) => 2 * n;\n',
  'app/package.json': manifest({ name: 'app', dependencies: { twice: version }, scripts: { test: 'node test.js' } }),
  'app/test.js': "require('node:assert').equal(require('twice')(2), 4);\n",
});
const inC = {
  'main.c': 'int twice(int);\nint main(void) { return twice(2) != 4; }\n',
  'twice.c': 'int twice(int n) { return 2 * n; }\n',
};
const breaksC = "echo 'int twice(int n) { return 0; }' > twice.c";
const written = (files) => (directory) => writeTree(directory, files);

const kinds = {
  npm: {
    needs: ['npm'],
    breaks: projects.pnpm.breaks,
    make: written({ ...library('1.0.0'), 'package.json': manifest({ name: 'all', workspaces: ['app', 'lib'] }) }),
  },
  pnpm: {
    ...projects.pnpm,
    make: written({
      ...library('workspace:*'),
      'package.json': manifest({ name: 'all' }),
      'pnpm-workspace.yaml': 'packages: [app, lib]\n',
    }),
  },
  python: projects.python,
  cmake: {
    needs: projects.cmake.needs,
    breaks: breaksC,
    make: written({
      ...inC,
      'CMakeLists.txt': `cmake_minimum_required(VERSION 3.13)\nproject(double C)\nadd_executable(double main.c twice.c)
        enable_testing()\nadd_test(NAME double COMMAND double)\n`,
    }),
  },
  make: {
    needs: ['make', 'cc'],
    breaks: breaksC,
    make: written({ ...inC, Makefile: 'main: main.o twice.o\ncheck: main\n\t./main\n' }),
  },
};

test.for(Object.keys(kinds))(
  'the plan that init writes for %s passes, until a step breaks the code',
  async (name, context) => {
    const kind = kinds[name];
    needs(context, ...kind.needs);
    const PATH = `${dirname(projects.pnpm.needs[0])}:${process.env.PATH}`;
    const host = await startHost({ env: { PATH } });
    writeTree(host.env.HOME, { '.npmrc': 'offline=true\nupdate-notifier=false\n' });
    const cwd = host.workspace({});
    kind.make(cwd);
    await host.ok('init', { cwd });
    const plan = await readPlan(join(cwd, 'plan.yaml'));
    const [passed, broken] = await Promise.all([
      host.run(plan, cwd),
      host.run({ ...plan, steps: [...plan.steps, { command: kind.breaks }] }, cwd),
    ]);
    expect(passed.occurrence.state, await host.output(passed.occurrence.id)).toBe('succeeded');
    expect(broken.occurrence.reason, await host.output(broken.occurrence.id)).toBe('check_failed');
  },
);
