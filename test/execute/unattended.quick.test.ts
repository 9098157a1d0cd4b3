import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { settingsSchema } from '../../dist/core/settings/schema.js';
import { scopeChanges } from '../../dist/drafts/scope.js';
import { decide } from '../../dist/execute/agents/policy.js';
import { coveringPatterns, whyDenied } from '../../dist/execute/agents/policy-advice.js';
import { agentPolicy } from '../../dist/protocol/agent-settings.js';
import { plan } from '../../dist/protocol/plan.js';
import { scratchDirectory, writeTree } from '../support/files.ts';

const { unattended } = settingsSchema.parse({}).policies;
const checks = ['npm test', 'generate | sh', 'cd build && touch stamp', 'probe || repair'];
const run = (command, ...paths) => ({ kind: 'execute', title: 'Run', command, paths });
const touch = (kind, ...paths) => ({ kind, title: 'Tool', command: null, paths });
const rulesOf = (changes, more) => ({ policy: agentPolicy.parse({ ...unattended, ...changes }), checks, ...more });
const lines = (text) => text.trim().split(/\n\s*/);

test('the unattended policy allows checks, reading and searching through plain filters, and nothing else', () => {
  const root = writeTree(scratchDirectory(), { 'src/a.js': '' });
  symlinkSync(scratchDirectory(), join(root, 'src/away'));
  const allowed = lines(String.raw`
    npm test 2>&1 | tail -20
    npm test|head -n 5
    cd ${root} && npm test 2>/dev/null || true
    npm test | grep -E "^(not ok|# fail)|/etc/x$" -A 3 | sort -rn -k2 | uniq -c; echo 'a > b; c'
    generate | sh 2>&1 | wc -l
    true && cd build && touch stamp | tail -c 99
    true || npm test; probe || repair
    cd src && head -5 a.js
    git log --oneline | cut -d' ' -f1 | tr a-z A-Z
    nl -ba src/a.js | sed -n '1,80p' | sed 's/a/b/g'
    grep -rn --include='*.js' 'sum\(' . ${root}/src
    rg --files -g '*.js' src && ls -la
    find . -name '*.js' -not -path './node_modules/*'`);
  const denied = lines(`
    npm test > out
    npm test 2>&1 >/dev/null/../../tmp/out
    npm test 2>&12
    npm test | tee out
    npm test | sh
    npm test |& tail
    npm test & tail
    npm test |
    npm test --update | tail
    echo true | npm test
    echo true | sh
    generate; sh
    npm test | sort -o out
    npm test | sort -ro out
    npm test | sort --out=out
    npm test | sort "-"o out
    npm test | sort --compress-program=sh
    npm test | sort *
    npm test | sort {-o,out}
    npm test | uniq - out
    npm test | sed -n 'w out'
    npm test | sed 's/a/b/e'
    npm test | sed -n 1p -i src/a.js
    npm test | sed -e 1p -e 'w out'
    npm test | awk '{ system("x") }'
    npm test | xargs rm
    npm test | ./tail
    npm test | PATH=. tail
    npm test | tail -f src/a.js
    npm test | tail "$(touch out)"
    npm test | tail $HOME/x
    npm test | grep -f /etc/hosts
    rg --pre sh x
    rg -z x
    rg -e 3>/dev/null -e --pre=sh
    find . -delete
    find . -name x -exec rm '{}' +
    find . -fprint out
    find -L .
    cat /etc/hosts
    cat ~/notes
    cat src/../../x
    cat < /etc/hosts
    grep /etc/hosts -e x
    rg --files /etc
    ls src/away
    cd src && ls away
    cd .. && npm test
    cd && npm test
    cd src && npm test
    cd src; npm test
    cd build && touch stamp; npm test
    cd src && cd build && touch stamp
    true || cd build && touch stamp
    ls nope && probe || repair
    generate 2>&1 | sh
    head -99c /etc/hosts
    tail -99c /etc/hosts
    tail -c /etc/hosts
    cd nope; cd src; ls away
    true || cd nope; cd src; cd nope; ls away
    constructor`);
  const rules = rulesOf({}, { root, allow: ['git log *'] });
  expect(allowed.filter((line) => decide(run(line), rules) !== 'allow')).toEqual([]);
  const all = [...denied, 'npm test\nrm x', `cat ${'a/'.repeat(4000)}`, `echo ${'a'.repeat(16_000)}"`];
  expect(all.filter((line) => decide(run(line), rules) !== 'deny')).toEqual([]);
  expect(decide(run('npm test | tail', '/elsewhere'), rules)).toBe('deny');
  const inSrc = ['npm test', 'npm test | tail', 'cat a.js'].map((line) => decide(run(line, 'src'), rules));
  expect(inSrc).toEqual(['deny', 'deny', 'allow']);
  expect(decide(run('npm test', 'src/a.js'), rules)).toBe('allow');
});

test.for(['ls 2>&1', 'npm test 2>&1', 'git log -1 2>&1'])('only blanks may stand around %j', (line) => {
  const rules = rulesOf({}, { root: scratchDirectory(), allow: ['git log *'] });
  const around = (mark) => [line + mark, mark + line].map((command) => decide(run(command), rules));
  expect([...' \t\n'].flatMap(around)).not.toContain('deny');
  expect([...'\r\v\f\u00a0\u2028\u3000\ufeff'].flatMap(around)).not.toContain('allow');
});

test.for([
  ['ask', 'npm test | tail', { pipelines: undefined, filters: undefined, otherwise: 'ask' }],
  ['deny', 'npm test | tail', { filters: false }],
  ['allow', 'npm test | tail', { filters: false, allow: ['tail'] }],
  ['deny', 'npm test | tail', { pipelines: false }],
  ['deny', 'npm test | tail', { deny: ['tail *'] }],
  ['deny', 'npm test | tail', { deny: ['npm * | *'] }],
  ['ask', 'npm test | tail', { ask: ['tail'] }],
  ['ask', 'npm test | tail', { ask: ['npm * | *'] }],
  ['allow', 'npm test | tail', { deny: ['read:.env'] }],
  ['deny', 'cd /etc && cat hosts', { allow: ['cd *'] }],
  ['deny', 'cat .env', { deny: ['read:.env'] }],
  ['deny', 'grep -r KEY', { deny: ['read:.env'] }],
])('%s for %j under %j', ([decision, command, changes]) => {
  expect(decide(run(command), rulesOf(changes, { root: scratchDirectory() }))).toBe(decision);
});

test('whatever is allowed, a real shell with real filters writes no file and starts no other program', () => {
  const root = writeTree(scratchDirectory(), { a: 'second\n', '-o': '' });
  const programs = ['sort', 'uniq', 'sed', 'grep', 'find', 'tail', 'echo', 'cat'];
  const marks = [
    ';',
    '|',
    '&&',
    '&',
    '\n',
    '`',
    '$(',
    ')',
    "'",
    '"',
    '\\',
    "$'",
    '$',
    '#',
    '*',
    '>',
    '2>&1',
    '>/dev/null',
    ' ',
  ];
  const words = [
    'a',
    'out',
    '-o',
    '-n',
    '-i',
    '-',
    '--',
    '-k',
    '-name',
    '-delete',
    "'w out'",
    '1p',
    's/a/b/',
    'second',
  ];
  const piece = fc.oneof(
    fc.constantFrom(...marks),
    fc.constantFrom(...words).map((word) => ` ${word}`),
  );
  const command = fc
    .tuple(fc.constantFrom(...programs), fc.array(piece, { maxLength: 5 }))
    .map((all) => all.flat().join(''));
  const samples = fc.sample(fc.array(command, { minLength: 1, maxLength: 2 }), { seed: 8, numRuns: 2500 });
  const rules = rulesOf({}, { root });
  const allowed = [...new Set(samples.map((parts) => parts.join(' | ')))].filter(
    (line) => decide(run(line), rules) === 'allow',
  );
  const script =
    'second() { echo "RAN $line" >&3; }; for line; do (eval "$line") 3>&1 <a >/dev/null 2>&1; done; echo end';
  expect(allowed.length).toBeGreaterThan(150);
  expect(spawnSync('bash', ['-c', script, 'bash', ...allowed], { cwd: root, encoding: 'utf8' }).stdout).toBe('end\n');
  expect([readdirSync(root).sort(), readFileSync(join(root, 'a'), 'utf8')]).toEqual([['-o', 'a'], 'second\n']);
});

test.for([
  [run('npm test | tee out'), {}, /Not allowed: `tee out`\..*allowed: `npm test`.*grep/],
  [run('npm test > out'), {}, /no redirection but 2>&1/],
  [run('git push'), { deny: ['git push *'] }, /forbids `git push \*`/],
  [touch('read', '/etc/hosts'), {}, /outside the working directory/],
])('a denial of %j has its reason', ([operation, changes, reason]) => {
  expect(whyDenied(operation, rulesOf(changes))).toMatch(reason);
});

test.for([
  [run('make lint 2>&1 | tail; make docs'), {}, ['make lint', 'make docs']],
  [run('make lint | tail'), { pipelines: false }, ['make lint | tail']],
  [run('make > out'), {}, ['make > out']],
  [run('build:all'), {}, ['execute:build:all']],
  [run('read'), {}, ['execute:read']],
  [run('make', '/elsewhere'), {}, []],
  [run('git push'), { deny: ['git push'] }, []],
  [touch('delete', 'src/a.js'), {}, ['delete:src/a.js']],
  [touch('move', 'src/a/b.js', 'src/c.js'), {}, ['move:src']],
  [{ ...touch('fetch'), title: 'https://docs.example/a?b' }, {}, ['fetch:https://docs.example/*']],
])('%j under %j would be covered by %j', ([operation, changes, patterns]) => {
  expect(coveringPatterns(operation, rulesOf(changes))).toEqual(patterns);
});

test("a user's own `unattended` wins, and a policy bound by the release compares as unchanged", () => {
  const agents = { agent: { command: ['agent'] } };
  const settings = settingsSchema.parse({ agents, policies: { unattended: { allow: ['make'] } } });
  const released = { allow: ['make'], ask: [], deny: [], otherwise: 'ask', approvalTimeoutMs: 3_600_000 };
  expect(settings.policies.unattended).toEqual(released);
  const binding = {
    plan: plan.parse({ agent: 'agent', policy: 'unattended', steps: [{ instruction: 'Go.' }] }),
    executor: { name: 'process' },
    agent: { name: 'agent', ...agents.agent },
    policy: { name: 'unattended', ...released },
  };
  expect(scopeChanges(binding, binding.plan, settings)).toEqual([]);
});
