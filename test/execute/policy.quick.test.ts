import { spawnSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { coversCommand } from '../../dist/execute/agents/command-patterns.js';
import { operationOf, scriptOf } from '../../dist/execute/agents/operations.js';
import { decide } from '../../dist/execute/agents/policy.js';
import { rolePatterns } from '../../dist/execute/agents/role-tools.js';
import { agentPolicy } from '../../dist/protocol/agent-settings.js';
import { scratchDirectory } from '../support/files.ts';

const run = (command, ...paths) => ({ kind: 'execute', title: 'Run', command, paths });
const touch = (kind, ...paths) => ({ kind, title: 'Tool', command: null, paths });
const fetching = (title) => ({ kind: 'fetch', title, command: null, paths: [] });

test.for([
  ['allow', touch('read', 'src/a.js'), {}],
  ['allow', touch('edit', '.env'), {}],
  ['allow', run('npm test'), {}],
  ['allow', run('npm test 2>&1'), {}],
  ['ask', run('npm test', '/elsewhere'), {}],
  ['ask', run('npm test --and-more'), {}],
  ['ask', touch('edit'), {}],
  ['ask', touch('edit', 'a.js', '/etc/hosts'), {}],
  ['ask', touch('delete', 'a.js'), {}],
  ['ask', touch('read', '/etc/hosts'), { allow: ['read:**'] }],
  ['allow', touch('read', '/usr/share/dict/words'), { allow: ['read:/usr/share/**'] }],
  ['deny', touch('edit', 'a.js', 'test/.hidden/b.js'), { deny: ['edit:test/**'], allow: ['edit:*'] }],
  ['deny', touch('edit', '.github/workflows/ci.yml'), { deny: ['edit:.github'] }],
  ['deny', touch('edit', '.github/workflows/ci.yml'), { deny: ['edit:./.github/'] }],
  ['allow', touch('edit', '.github.md'), { deny: ['edit:.github'] }],
  ['deny', touch('read', `${homedir()}/notes/a.txt`), { deny: ['read:~/notes'], otherwise: 'allow' }],
  ['allow', run('npm run test:unit'), { allow: ['npm run test:*'] }],
  ['ask', touch('edit', 'package.json'), { ask: ['edit:package.json'] }],
  ['allow', fetching('https://docs.example/a/b'), { allow: ['fetch:https://docs.example/*'] }],
  ['ask', fetching('https://docs.example.invalid/'), { allow: ['fetch:https://docs.example/*'] }],
  ['allow', fetching('https://api.docs.example/a'), { allow: ['fetch:https://*.docs.example/*'] }],
  ['ask', fetching('https://other.invalid/a.docs.example/'), { allow: ['fetch:https://*.docs.example/*'] }],
  ['ask', fetching('https://other.invalid?.docs.example/'), { allow: ['fetch:*.docs.example/*'] }],
  ['ask', fetching('https://docs.example/mine/../yours'), { allow: ['fetch:https://docs.example/mine/*'] }],
  ['allow', fetching('https://docs.example'), { allow: ['fetch:https://docs.example'] }],
  ['deny', fetching('https://DOCS.example'), { deny: ['fetch:https://docs.example/*'], otherwise: 'allow' }],
  ['allow', run('git commit -a', 'src'), { allow: ['git commit *'] }],
  ['ask', run('git commit -a', '/elsewhere'), { allow: ['git commit *'] }],
  ['allow', run('git commit -a', '/elsewhere'), { allow: ['*'] }],
  ['allow', run('git status'), { allow: ['git status *'] }],
  ['ask', run('git statusx'), { allow: ['git status *'] }],
  ['allow', run('git commit -m "a; b && c"'), { allow: ['git commit *'] }],
  ['allow', run('make && make install'), { allow: ['make && make install'] }],
  ['deny', run('cd x &&  git   push origin'), { deny: ['git push *'], otherwise: 'allow' }],
  ['deny', run('git push origin'), { deny: ['git push:*'], otherwise: 'allow' }],
  ['deny', run('git push origin'), { deny: ['git  push *'], otherwise: 'allow' }],
  ['ask', run('npm run test --all'), { allow: ['npm run test:*'] }],
  ['deny', run('A=1 git push'), { deny: ['git push *'], otherwise: 'allow' }],
  ['deny', run('echo $(git push)'), { deny: ['git push *'], allow: ['*'] }],
])('%s for %j under %j', ([decision, operation, written]) => {
  expect(decide(operation, { policy: agentPolicy.parse(written), checks: ['npm test'] })).toBe(decision);
});

test.for(['Bash(rm *)', 'write:src/**', 'Edit:src/**', 'edit:', 'fetch', 'WebFetch'])(
  '%s could never match, and is refused',
  (pattern) => {
    expect(() => agentPolicy.parse({ deny: [pattern] })).toThrow('KIND:SUBJECT');
  },
);

test('a path that a tool would expand is judged by where it leads', async () => {
  const call = { toolCallId: 'grep', kind: 'search', rawInput: { path: '~/notes' } };
  expect(decide(await operationOf(scratchDirectory(), call), { policy: agentPolicy.parse({}) })).toBe('ask');
});

test('a denial that names a link covers what the link leads to', async () => {
  const [link, target] = [join(scratchDirectory(), 'keys'), scratchDirectory()];
  symlinkSync(target, link);
  const call = { toolCallId: 'read', kind: 'read', locations: [{ path: `${link}/id` }] };
  const policy = agentPolicy.parse({ deny: [`read:${link}/**`], otherwise: 'allow' });
  expect(decide(await operationOf(scratchDirectory(), call), { policy })).toBe('deny');
});

test('--allow settles what the policy would ask about, and never what it denies', () => {
  const rules = { policy: agentPolicy.parse({ ask: ['*'], deny: ['git push *'] }), allow: ['git *'] };
  expect([run('git log'), run('git push')].map((operation) => decide(operation, rules))).toEqual(['allow', 'deny']);
});

test('a role pre-approves only what the policy leaves open', () => {
  const role = rolePatterns({ tools: ['Bash', 'Read', 'mcp__unknown'], allowedTools: ['Bash', 'Read', 'WebFetch'] });
  const under = (written, operation) => decide(operation, { policy: agentPolicy.parse(written), role });
  expect(under({}, run('make'))).toBe('allow');
  expect(under({ ask: ['make'] }, run('make'))).toBe('ask');
  expect(under({ otherwise: 'deny' }, run('make'))).toBe('deny');
  expect(under({}, touch('read', '/etc/hosts'))).toBe('ask');
  expect(under({ otherwise: 'allow' }, fetching('https://docs.example/'))).toBe('deny');
});

test('a role whose tools are "*" restricts nothing', () => {
  const rules = { policy: agentPolicy.parse({}), role: rolePatterns({ tools: ['*'] }) };
  expect([touch('edit', 'a.js'), run('make')].map((operation) => decide(operation, rules))).toEqual(['allow', 'ask']);
});

test("only the system's shell is seen through", () => {
  expect(scriptOf(['/bin/bash', '-lc', 'npm test'])).toBe('npm test');
  expect(scriptOf(['./bash', '-lc', 'npm test'])).toBe("./bash -lc 'npm test'");
});

test('whatever a prefix pattern matches, a real shell runs as one command', () => {
  const cwd = scratchDirectory();
  const marks = [';', '&', '|', '\n', '`', '$(', ')', '<(', "'", '"', '\\', "$'", '#', ' ', '$', '{', '}', '2>&1'];
  const piece = fc.oneof(
    fc.constantFrom(...marks),
    fc.constantFrom("'", '"', '\\', ';second', '$(second)', '`second`'),
  );
  const lines = fc.sample(fc.array(piece, { maxLength: 7 }), { seed: 5, numRuns: 4000 });
  const matched = lines.map((pieces) => `true ${pieces.join('')}`).filter((line) => coversCommand('true *', line));
  const script = 'second() { echo "RAN $line" >&3; }; for line; do (eval "$line") 3>&1 2>/dev/null; done; echo end';
  expect(matched.filter((line) => line.includes('second')).length).toBeGreaterThan(20);
  expect(spawnSync('bash', ['-c', script, 'bash', ...new Set(matched)], { cwd, encoding: 'utf8' }).stdout).toBe(
    'end\n',
  );
});

test('a command of millions of characters is judged, and in doubt not allowed', () => {
  expect(coversCommand('echo *', `echo "${'a'.repeat(9e6)}"`)).toBe(false);
  const policy = agentPolicy.parse({ deny: ['git push *'], otherwise: 'allow' });
  expect(decide(run(`A=1 B=${'b'.repeat(9e6)} git push`), { policy })).toBe('deny');
});

test("no filter may read =ls, which to zsh is that program's path, even after empty quotes", () => {
  const rules = { policy: agentPolicy.parse({ filters: true }), root: scratchDirectory() };
  const decisions = ['=ls', '""=ls', `''""=ls`, '"=ls"'].map((word) => decide(run(`cat ${word}`), rules));
  expect(decisions).toEqual(['ask', 'ask', 'ask', 'allow']);
});
