import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { shellQuote } from '../../dist/base/shell-words.js';
import { scriptedAgent } from '../support/agents.ts';
import { brokenSum, repaired } from '../support/broken-sum.ts';
import { commitAll, git, projectRoot } from '../support/files.ts';
import { salPath, startHost } from '../support/host.ts';

test('the nightly repair of the manual, typed as it is printed, ends in a branch', async () => {
  const manual = readFileSync(join(projectRoot, 'docs/agents.md'), 'utf8');
  const [walkThrough] = /^## A nightly repair.*?(?=^## )/ms.exec(manual);
  const [plan, define, runOnce] = Array.from(walkThrough.matchAll(/^```\w+\n(.*?)^```/gms), ([, block]) => block);
  const agent = scriptedAgent([[{ write: 'src/sum.js', content: repaired }, { terminal: 'git diff --stat' }]]);
  const host = await startHost({ settings: { agents: { claude: agent.route } } });
  const manifest = JSON.stringify({ scripts: { test: 'node test/sum.js' } });
  const npmFiles = {
    '.npmrc': 'update-notifier=false\naudit=false\noffline=true\n',
    'package-lock.json': JSON.stringify({ lockfileVersion: 3, packages: {} }),
  };
  const sources = {
    ...brokenSum,
    'src/sum.js': brokenSum['sum.js'],
    'sum.js': "module.exports = require('./src/sum.js');",
  };
  const files = { ...sources, 'package.json': manifest, ...npmFiles, 'repair.yaml': plan };
  const cwd = commitAll(host.workspace(files));
  const sal = `sal() { ${shellQuote(process.execPath)} ${shellQuote(salPath)} "$@"; }`;
  const type = (lines) => execa('sh', ['-ec', `${sal}\n${lines}`], { cwd, env: host.env, extendEnv: false });
  const branches = () => git(cwd, 'branch', '--list', '--format=%(refname:short)', 'sal/*');

  await type(define);
  expect(agent.prompts()).toHaveLength(1);
  expect(branches()).toBe('');

  await type(runOnce);
  const [{ id }] = (await host.ok('schedules', 'occurrences', 'repair')).items;
  expect((await host.wait(id)).occurrence.state).toBe('succeeded');
  expect(branches()).toBe(`sal/${id}`);
  expect(git(cwd, 'show', `sal/${id}:src/sum.js`)).toBe(repaired.trim());
  expect(git(cwd, 'status', '--porcelain')).toBe('');
});
