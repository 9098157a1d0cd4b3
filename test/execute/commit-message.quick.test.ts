import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { maskText, spellingsOf } from '../../dist/base/masking.js';
import { commitMessage, slugOf, subjectOf } from '../../dist/execute/connectors/commit-message.js';
import { freeName } from '../../dist/workspace/git/branch-refs.js';
import { needs } from '../support/needs.ts';

const result = { changed: 1, changes: [{ path: 'src/sum.js', change: 'modified' }] };
const secret = 'hunter2-swordfish';
const mask = (text) => maskText(text, spellingsOf(secret));
const work = { id: 'occ_1', name: 'repair', checks: [{ command: ['npm', 'test'] }], result, mask };

test.for([
  ['Start the sum at zero\n\nIt began at one.', 'Start the sum at zero'],
  ["Perfect! All tests pass now. I've fixed the `sum` loop. It was off by one.", 'Fixed the sum loop'],
  ['## Summary\n\nHere is what I did:\n\n- **Raised** the limit to 1.5', 'Raised the limit to 1.5'],
  ['```js\nconst a = 1;\n```\nSubject: fix(sum): count the first', 'fix(sum): count the first'],
  ['Pass the flag to the parser', 'Pass the flag to the parser'],
  ['\x1b[31mfixup! Drop it [skip ci]\x07, closes #4', 'Drop it (skip ci)\\x07, closes (#4)'],
  ['合計の計算を修正', '合計の計算を修正'],
  [`Rename ${'everything '.repeat(9)}`, `Rename${' everything'.repeat(5)}…`],
  ['Signed-off-by: Somebody Else', 'Update src/sum.js'],
  ['I found the bug. Fixed sum.', 'Fixed sum'],
  ['I looked into it. `sum` skipped an element. I corrected the index.', 'Corrected the index'],
  ['## What was wrong\n\nThe loop began at one.\n\n## Changes made\n\nStarted it at zero.', 'Started it at zero'],
  ['**Test results**\n\nThe sum now starts at zero.', 'The sum now starts at zero'],
  ['# Fix the sum\n\nAdded a test too.', 'Fix the sum'],
  ['Count from zero\n\nAdded a test too.', 'Count from zero'],
  ['The problem was an index. Fixed it.', 'Update src/sum.js'],
  ['Done.', 'Update src/sum.js'],
])('the subject of %j is %j', ([answer, subject]) => {
  expect(subjectOf({ ...work, answer })).toBe(subject);
});

test('without an answer the subject is the aim', () => {
  expect(subjectOf({ answer: 'The tests pass.', aim: 'Repair the sum.\nMore.', result, mask })).toBe('Repair the sum');
});

test.for([
  ['Closes https://github.com/o/r/issues/12', 'Closes (https://github.com/o/r/issues/12)'],
  ['closes  #13', 'closes  (#13)'],
  ['Fixes:#14', 'Fixes:(#14)'],
  ['fixes GH-15', 'fixes (GH-15)'],
  ['Implements issue o/r#16', 'Implements issue (o/r#16)'],
  ['Fix UTF-8 in fixtures#1', 'Fix UTF-8 in fixtures#1'],
])('%j is no directive to a forge', ([text, respelt]) => {
  const answer = `Repair it, ${text}`;
  const message = commitMessage(subjectOf({ ...work, answer }), { ...work, answer, name: text });
  expect(message).toContain(`Repair it, ${respelt.replace(/ +/g, ' ')}\n\nThe agent's`);
  expect(message).toContain(`> Repair it, ${respelt}\n`);
  expect(message).toContain(`Run: ${respelt}\n`);
});

test.for(['\x1b[31m', '\x1b]0;t\x07', '**', '`', "'", '\u0301'])('removing %j joins up no secret', (mark) => {
  const split = `hunt${mark}er2-swordfish`;
  for (const answer of [`Use ${split}`, `Use ${'x'.repeat(56)} ${split}`, `${'x'.repeat(5988)} ${split}`]) {
    const subject = subjectOf({ ...work, answer });
    const message = commitMessage(subject, { ...work, answer, name: answer, checks: [{ command: answer }] });
    expect([message, slugOf(subject, mask), slugOf(answer, mask)].join()).not.toContain('hunter');
  }
});

test('the cost is what was reported, and never a reservation', () => {
  const parts = (reported, unknown) => ({ reported, estimated: 0, unknown });
  const costOf = (cost_usd, tokens) =>
    /^Cost: (.*)/m.exec(commitMessage('S', { ...work, usage: { cost_usd, tokens } }))[1];
  expect(costOf(parts(0.25, 0), parts(1200, 0))).toBe('$0.25 (1,200 tokens)');
  expect(costOf(parts(0.25, 0.5), parts(0, 50_000))).toBe('at least $0.25');
  expect(costOf(parts(0, 0.5), parts(0, 50_000))).toBe('not reported');
});

test('whatever the agent answers, the message has one trailer and no escape, and the name is plain', (context) => {
  needs(context, 'git');
  const pieces = [
    '\n',
    '\r',
    '\n\n',
    '\n---\n',
    'Sal-Occurrence: occ_2',
    'Co-authored-by: A <a@b>',
    '\x1b]0;t\x07',
    '\x1b',
    '\0',
    '\u202e',
    '\ud83d',
    '../',
    '@{',
    '.lock',
    '-',
    'Été ',
    'x'.repeat(7000),
  ];
  const answers = fc.sample(fc.array(fc.constantFrom(...pieces), { minLength: 4 }), { seed: 6, numRuns: 40 });
  for (const answer of answers.map((parts) => parts.join(''))) {
    const subject = subjectOf({ ...work, answer });
    const message = commitMessage(subject, { ...work, answer, name: answer });
    expect(execFileSync('git', ['interpret-trailers', '--parse'], { input: message }).toString()).toBe(
      'Sal-Occurrence: occ_1\n',
    );
    expect(message).not.toMatch(/[^\P{Cc}\n]|\u202e|^co-authored-by/imu);
    expect(subject).toMatch(/^.{1,72}$/);
    expect(slugOf(subject, mask)).toMatch(/^(?!-)[a-z0-9-]{0,48}$/);
  }
});

test('a name is taken in any case, as a directory and on a remote', () => {
  const local = ['sal/Fix', 'sal/fix-2/more', 'sal/fix-40'].map((name) => ({ name, isLocal: true }));
  expect(freeName('sal/fix', [...local, { name: 'origin/sal/fix-3', isLocal: false }])).toBe('sal/fix-4');
});
