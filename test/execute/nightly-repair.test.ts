import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { shellQuote } from '../../dist/base/shell-words.js';
import { addRoute, startOfflineHost } from '../rigs/agents/offline-host.ts';
import { brokenSum, repaired } from '../support/broken-sum.ts';
import { commitAll, git, projectRoot } from '../support/files.ts';
import { salPath } from '../support/host.ts';

const editing = (content) => [
  { name: 'Bash', input: { command: 'npm test 2>&1 | tail -20' } },
  { name: 'Read', input: { file_path: 'src/sum.js' } },
  { name: 'Write', input: { file_path: 'src/sum.js', content } },
];

test('the night of the guide, typed as it is printed, outlasts a 429 and a restart, and ends in one branch', async (context) => {
  const guide = readFileSync(join(projectRoot, 'docs/guides/agent-overnight.md'), 'utf8');
  const [, plan, night, morning] = Array.from(guide.matchAll(/^```\w+\n(.*?)^```/gms), ([, block]) => block);
  const rig = await startOfflineHost(context, editing(repaired));
  const { host, script, requests } = rig;
  const fix = { calls: editing(repaired), answer: 'Add the two numbers\n\nThe sum subtracted them.' };
  script({ ...fix, fault: { kind: 'rate', after: 2 } });
  await addRoute.claude(rig);
  const cwd = commitAll(
    host.workspace({
      ...brokenSum,
      'src/sum.js': brokenSum['sum.js'],
      'sum.js': "module.exports = require('./src/sum.js');",
      'package.json': JSON.stringify({ scripts: { test: 'node test/sum.js' } }),
      'package-lock.json': JSON.stringify({ lockfileVersion: 3, packages: {} }),
      '.npmrc': 'update-notifier=false\naudit=false\noffline=true\n',
      'repair.yaml': plan,
    }),
  );
  const sal = `sal() { ${shellQuote(process.execPath)} ${shellQuote(salPath)} "$@"; }`;
  const type = (lines) => execa('sh', ['-ec', `${sal}\n${lines}`], { cwd, env: host.env, extendEnv: false });
  const branches = () => git(cwd, 'branch', '--list', '--format=%(refname:short)', 'sal/*');
  const branch = 'sal/add-the-two-numbers';

  await host.ok('config', 'set', 'agents.claude.quotaDelayMs', 3_600_000);
  await type(night);
  const { occurrence_id: id, data } = await host.event('occurrence.waiting');
  expect(data.reason, data.message).toBe('quota');
  await host.killDaemon();
  expect((await host.ok('status', id)).occurrence.reason).toBe('quota');

  script({ fault: null });
  const { occurrence } = await host.ok('continue', id);
  expect(occurrence.state, occurrence.message).toBe('succeeded');
  expect(requests().at(-1), 'the conversation from before the wait').toContain('two and three make five');
  expect(requests().at(-1)).toContain('stopped: agent_quota');
  expect(branches()).toBe(branch);
  expect(git(cwd, 'show', `${branch}:src/sum.js`)).toBe(repaired.trim());

  script({ calls: editing(`// It used to subtract.\n${repaired}`), answer: 'Explain the fault in a comment' });
  expect((await type(morning)).stdout).toMatch(/The agent's answer:\n {2}Add the two numbers.*Checks that passed/s);
  expect(git(cwd, 'log', '--format=%s', `HEAD..${branch}`)).toBe('Explain the fault in a comment\nAdd the two numbers');

  expect((await host.ok('usage', '--by=schedule')).items).toMatchObject([{ schedule: 'repair', turns: 3 }]);

  const tip = git(cwd, 'rev-parse', branch);
  script(fix);
  const second = await host.wait((await host.ok('schedules', 'run', 'repair')).occurrence.id);
  expect(second.occurrence.state, second.occurrence.message).toBe('succeeded');
  expect([branches(), git(cwd, 'rev-parse', branch), git(cwd, 'status', '--porcelain')]).toEqual([branch, tip, '']);
});
