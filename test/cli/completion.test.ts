import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commandText } from '../../dist/base/shell-words.js';
import { buildProgram } from '../../dist/cli/program.js';
import { commandReference, referencePath } from '../../scripts/command-reference.mjs';
import { openTerminal } from '../rigs/terminal.ts';
import { writeTree } from '../support/files.ts';
import { createHost, salPath, startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';

test('the command reference is current', () => {
  const advice = 'docs/commands.md is stale. Regenerate it with `npm run docs:commands`';
  expect(readFileSync(referencePath, 'utf8') === commandReference(), advice).toBe(true);
});

test('the help lists every command under a heading, with one line each at 80 columns', async () => {
  const { stdout } = await createHost().sal('--help');
  const listed = stdout.slice(stdout.indexOf('Run work:'), stdout.indexOf('Examples:')).match(/^ .*/gm);
  const names = buildProgram().commands.map((command) => command.name());
  expect(listed.map((line) => line.split(' ')[2])).toEqual(names.filter((name) => !/^(bridge|complete)$/.test(name)));
  expect(stdout).not.toMatch(/^(Commands:|.{81})/m);
});

const shells = {
  bash: { flags: ['--norc'], setup: 'eval "$(sal completion bash)"' },
  zsh: { flags: ['-f'], setup: 'autoload compinit; compinit -uD; source <(sal completion zsh)' },
  fish: { flags: ['--no-config'], setup: 'sal completion fish | source' },
};

test.for(Object.keys(shells))('Tab in %s completes commands, options, ids and files', async (shell, context) => {
  needs(context, 'tmux', shell);
  const host = await startHost();
  const job = await host.define({ steps: [{ command: 'true' }] }, host.workspace(), { name: 'a: $(name)' });
  writeTree(host.directory, {
    'bin/sal': `#!/bin/sh\nexec ${commandText([process.execPath, salPath])} "$@"\n`,
    'nightly.yaml': '',
    // Without this directory, fish sets about reading every manual page.
    'home/.local/share/fish/generated_completions/none': '',
  });
  chmodSync(join(host.directory, 'bin/sal'), 0o755);
  const env = { PATH: `${join(host.directory, 'bin')}:${process.env.PATH}` };
  const terminal = await openTerminal(host, [shell, ...shells[shell].flags], { env, columns: 200 });
  await terminal.type(`${shells[shell].setup}; expr 6000 + 1\r`);
  await terminal.see('6001');

  for (const [typed, completed] of [
    ['sal jo', 'sal jobs'],
    ['ru', 'sal jobs run'],
    ['job_', `run ${job.id}`],
    ['--rev', `${job.id} --revision`],
    ['1; sal run nigh', 'sal run nightly.yaml'],
  ]) {
    await terminal.type(`${typed}\t`);
    await terminal.see(completed);
  }
});
