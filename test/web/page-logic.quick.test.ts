import fc from 'fast-check';
import { expect, test } from 'vitest';
import { remotesNamed } from '../../dist/web/server/remotes.js';
import { gitPatch } from '../../dist/workspace/git/patch.js';
import { changesIn, treeOf, unified } from '../../src/web/page/diff/changes.ts';
import { LogText, search, withoutEscapes } from '../../src/web/page/log/log-text.ts';

const seeded = { seed: 1, numRuns: 60 };
const blob = (text, mode = '100644') => ({ mode, bytes: Buffer.from(text) });
const shown = (...patches) => changesIn(Buffer.from(patches.join(''), 'latin1').toString());

function logOf(...pieces) {
  const log = new LogText();
  for (const piece of pieces) {
    log.append(piece);
  }
  return log;
}

test('a log is cut into the same blocks however it arrives, and loses nothing', () => {
  const piece = fc.constantFrom('a', '\n', 'line\n'.repeat(33), 'x'.repeat(5000), '\x1b[31m', '\x1b[0m');
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 30 }), (pieces) => {
      const { blocks } = logOf(...pieces);
      expect(blocks).toEqual(logOf(pieces.join('')).blocks);
      expect(blocks.map(({ text }) => text).join('')).toBe(pieces.join(''));
    }),
    seeded,
  );
});

test('colours carry over blocks, a search sees through them, and a log that no browser could scroll keeps its end', () => {
  const { blocks } = logOf('\x1b[1m\x1b[0m\x1b[32m', '\n'.repeat(50), 'ER\x1b[31mROR, error\n');
  expect(blocks[1]).toMatchObject({ line: 51, carried: '\x1b[32m' });
  expect(search(blocks, 'error')).toEqual([0, 1].map((nth) => ({ block: 1, nth })));
  expect(withoutEscapes('10%\r\x1b[K99%\r\n\x1b]8;;http://a\x07link\x1b]8;;\x07')).toBe('99%\nlink');

  const long = logOf('y\n'.repeat(700_000), 'end');
  expect([long.isCut, long.blocks.at(-1)]).toMatchObject([true, { line: 700_001, text: 'end' }]);
});

test('each line of a diff has its number and its text, side by side and in one column', () => {
  const lines = fc.array(
    fc.constantFrom('a', 'b', 'é', '', '-- c', '++ d', 'diff --git a/x b/x', 'e\r', 'f\rdiff --git a b', '\\'),
    { minLength: 1, maxLength: 200, size: 'max' },
  );
  fc.assert(
    fc.property(lines, lines, (...sides) => {
      const files = shown(gitPatch('sha1', 'f', ...sides.map((side) => blob(`${side.join('\n')}\n`))));
      expect(files.length).toBeLessThan(2);
      const rows = files[0]?.stretches.flatMap((stretch) => stretch.rows) ?? [];
      for (const [index, side] of sides.entries()) {
        const drawn = rows.flatMap((row) => row[index] ?? []);
        expect(drawn.map(({ text }) => text)).toEqual(drawn.map(({ number }) => side[number - 1]));
        expect(unified(rows).flatMap((row) => row[index] ?? [])).toEqual(drawn);
      }
      expect((files[0]?.added ?? 0) - (files[0]?.removed ?? 0)).toBe(sides[1].length - sides[0].length);
    }),
    seeded,
  );
});

test('changes that have no lines are named and explained', () => {
  const files = shown(
    gitPatch('sha1', 'a/é "b".png', undefined, blob('\0')),
    gitPatch('sha1', 'a/run me', blob('x'), blob('x', '100755')),
    gitPatch('sha1', 'a/z/empty', blob(''), undefined),
    gitPatch('sha1', 'link', undefined, blob('a', '120000')),
  );
  expect(files.map(({ path, change, note }) => [path, change, note])).toEqual([
    ['a/é "b".png', 'added', 'binary'],
    ['a/run me', 'modified', 'mode 100644 → 100755'],
    ['a/z/empty', 'deleted', ''],
    ['link', 'added', 'symbolic link'],
  ]);
  const tree = treeOf(files.map(({ path }) => path)).map(({ depth, name }) => `${depth} ${name}`);
  expect(tree).toEqual(['0 a', '1 é "b".png', '1 run me', '1 z', '2 empty', '0 link']);
});

test("a host's own path outranks the one for all, and a path for no host is refused", () => {
  expect(remotesNamed({ host: ['a', 'b', 'a'], remoteBin: ['a=/x', '/y=z'], remoteState: ['b=/s'] })).toEqual([
    { host: 'a', bin: '/x', state: null },
    { host: 'b', bin: '/y=z', state: '/s' },
  ]);
  expect(() => remotesNamed({ host: ['a'], remoteBin: ['c=/x'] })).toThrow('no --host names');
  expect(() => remotesNamed({ host: ['-oProxyCommand=x'] })).toThrow('not an SSH destination');
});
