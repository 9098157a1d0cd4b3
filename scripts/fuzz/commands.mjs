// Lines that a policy allows, against what real shells do with them. The only programs on their PATH print their
// arguments, and no line names a path but /dev/null.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { decide } from '../../dist/execute/agents/policy.js';
import { partsOf } from '../../dist/execute/agents/shell-line.js';
import { agentPolicy } from '../../dist/protocol/agent-settings.js';
import { answerOf } from './answer.mjs';
import { several, stretched, textOf } from './text.mjs';

const shells = [['/bin/sh'], ['/bin/bash', '--norc'], ['/bin/zsh', '-f']].filter(([path]) => existsSync(path));
const linesPerCase = 200;
const standIn = `#!/bin/sh\nIFS='\x1f'; printf '%s\x1f%s\x1e' "\${0##*/}" "$#\${1+\x1f}$*" >&9\n`;
const eachLine = `for line; do (eval "$line"; wait) 9>&1 >/dev/null 2>&1; printf '\x1d'; done`;

const marks = [
  ...' \t\n\r;&|<>()`\'"\\$#!{}[]*?~=%^,:-+@12xé\u00a0\u2028',
  ...[
    'no',
    ' no',
    ';no',
    '$(no)',
    '`no`',
    '$x',
    '${',
    '$[',
    "$'",
    '$"',
    '\\\n',
    '&&',
    '||',
    '|&',
    '<<',
    '=(',
    '(e:no:)',
  ],
  ...[' 2>&1', ' >&2', ' >/dev/null ', ' 2> /dev/null;', '>/dev/null|', ' 3>/dev/null ', ' &>/dev/null ', 'A=1 '],
];
const policies = [false, true].map((pipelines) =>
  agentPolicy.parse({ allow: ['ok *', 'tool x *'], otherwise: 'deny', pipelines }),
);
const denying = agentPolicy.parse({ deny: ['no *'], otherwise: 'allow' });

const isAllowed = (command, policy) =>
  decide({ kind: 'execute', title: 'Run', command, paths: [] }, { policy }) === 'allow';

function lineOf(random) {
  const piece = () => {
    const text = textOf(random, marks, 0, 3);
    return random.pick([' ', ' x', random.pick(marks), `'${text}'`, `"${text}"`, `\\${random.pick(marks)}`]);
  };
  const command = () =>
    random.pick(['ok ', 'ok ', 'ok ', 'tool x ', 'tool ', 'ok', 'no ']) + several(random, 0, 4, piece).join('');
  return several(random, 1, random.pick([1, 3]), command).join(random.pick([';', ' && ', '|', ' || ']));
}

/** `ran` has the program and the arguments of each command that the shell ran for an allowed line. */
function judge(line, ran) {
  for (const [program, first] of ran) {
    assert(program === 'ok' || (program === 'tool' && first === 'x'), `It ran ${program} ${first}.`);
  }
  const parts = partsOf(line);
  if (parts?.every(({ words, operator }) => words && operator !== '||')) {
    assert.deepEqual(ran.toSorted(), parts.map(({ words }) => words).toSorted());
  }
}

export function prepare(directory) {
  const [bin, cwd] = [join(directory, 'bin'), join(directory, 'work')];
  mkdirSync(bin);
  for (const name of ['ok', 'tool', 'no']) {
    writeFileSync(join(bin, name), standIn, { mode: 0o755 });
  }
  const run = ([shell, ...options], lines) => {
    rmSync(cwd, { recursive: true, force: true });
    mkdirSync(cwd);
    const env = { PATH: bin, HOME: cwd, LC_ALL: 'C.UTF-8' };
    const { stdout } = spawnSync(shell, [...options, '-c', eachLine, 'sh', ...lines], { cwd, env, encoding: 'utf8' });
    const commandsOf = (output) =>
      output
        .split('\x1e')
        .slice(0, -1)
        .map((record) => record.split('\x1f').toSpliced(1, 1));
    return stdout.split('\x1d').map(commandsOf);
  };
  return (trial) => {
    const { random } = trial;
    const policy = random.pick(policies);
    const lines = Array.from({ length: linesPerCase }, () => lineOf(random));
    const allowed = [...new Set(lines.filter((line) => isAllowed(line, policy)))];
    for (const shell of shells) {
      const outputs = run(shell, allowed);
      for (const [index, line] of allowed.entries()) {
        trial.input = { shell, line };
        judge(line, outputs[index]);
      }
      trial.input = { shell, allowed };
      assert.deepEqual(readdirSync(cwd), [], 'A line wrote a file.');
    }
    for (const line of lines.slice(0, 2)) {
      trial.input = stretched(random, line, random.pick([16_000, 200_000]));
      answerOf(() => [policy, denying].map((each) => isAllowed(trial.input, each)));
    }
    trial.count('lines', lines.length);
    trial.count('allowed and run', allowed.length);
  };
}
