import fc from 'fast-check';
import picomatch from 'picomatch';
import { expect, test } from 'vitest';
import { boundedTest } from '../../dist/workspace/bounded-regexp.js';
import { IgnoreRules } from '../../dist/workspace/ignore-rules.js';
import { globMatcher, pathMatcher } from '../../dist/workspace/path-patterns.js';

const madeOf = (pieces, maxLength) =>
  fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength }).map((parts) => parts.join(''));

test('the bounded search agrees with V8 on the expression of any glob', () => {
  const syntax =
    'a b . / * ** /**/ ? [ab] [^a] [[:alpha:]] {a,b} {,.b} +(a|b) *(a) ?(b) @(a|.) !(a) (a|b) ( ) [ ] ! + \\*';
  const paths = fc.array(madeOf([...'aab./(*'], 6), { minLength: 20, maxLength: 20 });
  const agrees = fc.property(madeOf(syntax.split(' '), 5), paths, (glob, texts) => {
    const expression = picomatch.makeRe(glob, { dot: true });
    expect(texts.map(boundedTest(expression))).toEqual(texts.map((text) => expression.test(text)));
  });
  fc.assert(agrees, { seed: 12, numRuns: 3000 });
});

test.for([`${'*a'.repeat(20)}*b`, `${'{a,a}'.repeat(60)}b`, '(a+)+b', '+(a|?)b', `${'**/*a*/'.repeat(12)}b`])(
  'a glob that makes V8 backtrack is answered: %s',
  (glob) => {
    for (const path of ['a'.repeat(250), `${'aaaa/'.repeat(40)}c`]) {
      expect([pathMatcher([glob])(path), globMatcher([glob])(path)]).toEqual([false, false]);
    }
  },
);

test('a pattern that is too costly is refused by name, and never taken for no match', () => {
  expect(() => pathMatcher(['*a'.repeat(2000)])(`${'a'.repeat(1990)}b`)).toThrow(/"\*a\*a.* takes too long/);
});

test.for([
  ['app/(auth)/**', ['app/(auth)/login/page.tsx', 'app/auth/page.tsx'], ['app/(shop)/page.tsx']],
  ['app/[id]/**', ['app/[id]/page.tsx', 'app/i/page.tsx'], ['app/id/page.tsx']],
  ['app/[[...slug]]/*.{ts,tsx}', ['app/[[...slug]]/page.tsx'], ['app/[[...slug]]/page.css']],
  ['app/(auth)/[ab]*.ts', ['app/(auth)/also.ts'], ['app/(auth)/c.ts']],
  ['**/(auth)/[id].*', ['app/(auth)/[id].tsx'], ['app/(auth)/id.tsx']],
  ['{app/(auth),lib}/**', ['app/(auth)/page.tsx', 'lib/a.ts'], ['app/page.tsx']],
  ['{{name,x}}/c++/**', ['{{name,x}}/c++/a.cc'], ['name/c/a.cc']],
])('%s is read both as names and as a glob', ([pattern, covered, others]) => {
  expect([...covered, ...others].filter(pathMatcher([pattern]))).toEqual(covered);
});

test('a directory of any name is covered by that name in a glob', () => {
  const covered = fc.property(madeOf([...'a.,-()[]{}*?+@!|^$"\\ '], 8), (name) => {
    fc.pre(!/^\.\.?$/.test(name));
    expect(pathMatcher([`top/${name}/**/*.ts`])(`top/${name}/inner/a.ts`)).toBe(true);
  });
  fc.assert(covered, { seed: 12, numRuns: 3000 });
});

test('ignore rules with many wildcards are answered or refused', () => {
  const rules = new IgnoreRules();
  rules.add('', `x/${'**/'.repeat(30)}b\n${'*a'.repeat(30)}b\n`);
  const deep = `x/${'a/'.repeat(40)}`;
  expect([`${deep}b`, 'x/b', `${deep}c`, 'a'.repeat(250)].map((path) => rules.covers(path))).toEqual([
    true,
    true,
    false,
    false,
  ]);
  expect(() => rules.add('', `${'a/**/'.repeat(12)}b`)).toThrow(/The ignore rule "a\/\*\*/);
});
