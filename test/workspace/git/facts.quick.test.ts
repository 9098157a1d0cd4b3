import { expect, test } from 'vitest';
import { boundFacts } from '../../../dist/workspace/git/bound-facts.js';
import { IgnoredPaths } from '../../../dist/workspace/ignored-paths.js';

const treeOf = (files, more) => ({
  entries: Object.keys(files).map((path) => ({ path, type: 'file' })),
  read: ({ path }) => Buffer.from(files[path]),
  ...more,
});

test('a binding without facts takes them from its artifact', () => {
  const tree = treeOf({ '.git/info/exclude': 'notes', '.gitignore': '*.o' }, { tracked_ignored: ['kept.o'] });
  const ignored = new IgnoredPaths(tree, ['./out']);
  expect(['notes', 'a.o', 'kept.o', 'out/a', 'a.c'].filter((path) => !ignored.has(path))).toEqual(['kept.o', 'a.c']);
});

test('thousands of tracked files that a rule matches fit in a binding, and still count', () => {
  const tracked = Array.from({ length: 20_000 }, (_, index) => `vendor/package-${index % 50}/file-${index}.js`);
  const { facts, warnings } = boundFacts({ repositories: [{ path: '', local_rules: 'vendor', tracked }] });
  const ignored = new IgnoredPaths(treeOf(Object.fromEntries(tracked.map((path) => [path, '']))), [], facts);

  expect([JSON.stringify(facts).length < 4096, warnings]).toEqual([true, []]);
  expect(tracked.filter((path) => ignored.has(path))).toEqual([]);
  expect(ignored.has('vendor/package-1/new.js')).toBe(true);
});

test('rules that no binding could hold are dropped with a warning', () => {
  const huge = { global_rules: 'pattern\n'.repeat(50_000), object_format: 'sha256', repositories: [{ path: '' }] };
  expect(boundFacts(huge)).toEqual({
    facts: { object_format: 'sha256', repositories: [] },
    warnings: [expect.stringContaining('too many to keep')],
  });
});
