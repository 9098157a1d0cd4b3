import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { Project } from '../../dist/cli/init/project.js';
import { starterFor } from '../../dist/cli/init/starter.js';
import { plan as planSchema } from '../../dist/protocol/plan.js';
import { scratchDirectory, writeTree } from '../support/files.ts';

const manifest = (fields) => `\uFEFF${JSON.stringify(fields)}`;
const checks = (command) => ({ acceptance: [{ command }] });

test.for([
  [
    'nothing known',
    { 'package.json': manifest({ scripts: { test: 'echo "Error: no test specified" && exit 1' } }) },
    checks('test -s files.txt'),
  ],
  [
    'npm, not yet installed',
    {
      'package.json': manifest({ scripts: { build: 'tsc', test: 'vitest' }, devDependencies: { a: '1' } }),
      'package-lock.json': '',
      'test/a': '',
    },
    { ...checks('npm run build && npm run test'), caches: [{ fill: 'npm ci' }], protect: ['test'], verify: 'clean' },
  ],
  [
    'a Cargo workspace with a Makefile',
    { 'Cargo.toml': '[workspace]\r\n', Makefile: 'test:\n' },
    { ...checks('cargo test --workspace'), env: { CARGO_HOME: '/opt/cargo' }, workspace: { exclude: ['/target'] } },
  ],
  [
    'pnpm, installed',
    {
      'package.json': manifest({ scripts: { test: 'tap' }, dependencies: { a: '1' } }),
      'pnpm-lock.yaml': '',
      'node_modules/.vite/a': '',
    },
    { ...checks('pnpm run test'), workspace: { exclude: ['node_modules/.vite'] } },
  ],
  ['Go', { 'go.mod': '' }, checks('go test ./...')],
  [
    'CMake, with sources in build',
    { 'CMakeLists.txt': '', 'build/x.cmake': '' },
    { workspace: { exclude: ['/build-sal'] } },
  ],
  [
    'CMake, configured',
    { 'CMakeLists.txt': '', 'my out/CMakeCache.txt': '' },
    checks(expect.stringContaining("-B 'my out'")),
  ],
  ['make', { makefile: 'test := 1\r\nall: a\r\nlint check:: all\r\n\ttest: no\r\n' }, checks('make && make check')],
  ['make with no tests', { Makefile: 'all:\n' }, checks('make')],
  [
    'Python with tools in package.json',
    {
      'package.json': manifest({ scripts: { build: 'sass' } }),
      'pyproject.toml': '[project]\ndependencies = [\n"x"]\n[project.optional-dependencies]\ndev = []\n',
      'tests/unit/test_a.py': '',
    },
    { ...checks('.venv/bin/python -m pytest'), caches: [{ fill: expect.stringContaining("-e '.[dev]' pytest") }] },
  ],
  ['Python with unittest', { 'tests/test_a.py': 'import unittest' }, checks('python3 -m unittest discover -s tests')],
  ['Python with only tests, and no pytest', { 'test_a.py': 'def test(): pass' }, checks('.venv/bin/python -m pytest')],
])('init writes a valid plan for %s', ([, files, expected]) => {
  const project = new Project(writeTree(scratchDirectory(), files), { PATH: '/nowhere', CARGO_HOME: '/opt/cargo' });
  const { plan, yaml } = starterFor(project);
  expect(plan).toMatchObject(expected);
  if ('node_modules/.vite/a' in files) {
    expect([plan.caches, yaml]).toEqual([undefined, expect.stringContaining('#     fill: pnpm install')]);
  }
  expect(planSchema.parse(parse(yaml))).toEqual(planSchema.parse(plan));
  // What is only shown is valid too.
  expect(planSchema.parse(parse(yaml.replace(/^# (?=[a-z]+:| {2})/gm, '')))).toMatchObject({ connector: 'git-branch' });
});
