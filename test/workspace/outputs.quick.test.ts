import { mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { saveFiles } from '../../src/cli/save-files.ts';
import { latestOfEach } from '../../src/workspace/kept/outputs.ts';
import { fixedLead } from '../../src/workspace/path-patterns.ts';
import { scratchDirectory, writeTree } from '../support/files.ts';

const at = (times) => Object.entries(times).map(([path, mtime_ms]) => ({ path, mtime_ms }));

test.for([
  ['one that has gone stays', { a: 1 }, { b: 2 }, { a: 1, b: 2 }],
  ['a later one replaces it', { a: 1 }, { a: 2 }, { a: 2 }],
  ["the first root's does not replace a clean root's", { a: 2 }, { a: 1 }, { a: 2 }],
  ['a file replaces a directory', { 'a/b/c': 1, ab: 1 }, { a: 2 }, { ab: 1, a: 2 }],
  ['a directory replaces a file', { a: 1 }, { 'a/b/c': 2 }, { 'a/b/c': 2 }],
])('of the outputs kept earlier, %s', ([, earlier, present, kept]) => {
  expect(latestOfEach(at(earlier), at(present))).toEqual(at(kept));
});

test('a search for outputs begins at the part of a pattern that is no glob', () => {
  const leads = ['.', 'junit.xml', 'a/b/*.png', '**/x', 'app/(auth)/x', 'a/{b,c}/d'].map(fixedLead);
  expect(leads).toEqual(['', 'junit.xml', 'a/b', '', 'app', 'a']);
});

async function* pathAsContent({ path }) {
  yield Buffer.from(path);
}

function outAndBeside() {
  const top = writeTree(scratchDirectory(), { 'out/old': 'old', 'beside/mine': 'mine' });
  mkdirSync(join(top, 'out/directory'));
  symlinkSync('../beside', join(top, 'out/link'));
  symlinkSync('../beside/mine', join(top, 'out/file-link'));
  return { out: join(top, 'out'), beside: join(top, 'beside') };
}

test.for(['../beside/x', 'a/../../beside/x', 'link/x', 'old/x', 'directory'])(
  'saving %s is refused before anything is written',
  async (path) => {
    const { out, beside } = outAndBeside();
    await expect(saveFiles(out, [{ path: 'first' }, { path }], pathAsContent)).rejects.toThrow(/lead out|in the way/);
    expect(readdirSync(beside)).toEqual(['mine']);
    expect(readdirSync(out)).not.toContain('first');
  },
);

test('saving replaces a link instead of writing through it, and a file only by a whole one', async () => {
  const { out, beside } = outAndBeside();
  await saveFiles(out, [{ path: 'file-link' }, { path: 'a/b', executable: true }], pathAsContent);
  expect(readFileSync(join(out, 'file-link'), 'utf8')).toBe('file-link');
  expect(readFileSync(join(beside, 'mine'), 'utf8')).toBe('mine');
  expect(statSync(join(out, 'a/b')).mode & 0o100).toBe(0o100);

  async function* cutShort() {
    yield Buffer.from('half');
    throw new Error('The daemon went away.');
  }
  await expect(saveFiles(out, [{ path: 'old' }], cutShort)).rejects.toThrow('went away');
  expect(readFileSync(join(out, 'old'), 'utf8')).toBe('old');
  expect(readdirSync(out).sort()).toEqual(['a', 'directory', 'file-link', 'link', 'old']);
});
