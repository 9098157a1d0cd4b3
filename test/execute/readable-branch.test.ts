import { writeFileSync } from 'node:fs';
import { beforeEach, expect, test } from 'vitest';
import { scriptedAgent, startHostFor } from '../support/agents.ts';
import { commitAll, git } from '../support/files.ts';
import { startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';

beforeEach((context) => needs(context, 'git'));

const branchesOf = (source) => git(source, 'branch', '--format=%(refname:short)', '--list', 'sal/*').split('\n');
const subjectsOn = (source, branch) => git(source, 'log', '--format=%s', `main..${branch}`).split('\n');
const turn = (shell, say) => [{ shell }, { say }];
const plan = {
  agent: 'agent',
  steps: [{ instruction: 'Repair it.' }],
  acceptance: [{ command: 'test -s a.txt' }],
  connector: 'git-branch',
};

async function reply(host, { id }) {
  const accepted = await host.client.mutate('occurrences.reply', { occurrence_id: id, text: 'More.' });
  const { occurrence } = await host.wait(accepted.occurrence.id);
  expect(occurrence.state, occurrence.message).toBe('succeeded');
  return occurrence;
}

test('one fix makes one named branch, through crashes, and a reply to any of its nights adds to it', async () => {
  const agent = scriptedAgent([
    turn('echo fixed > a.txt', 'Repair the letter\n\nIt was wrong.'),
    turn('echo fixed > a.txt', 'Say it in other words'),
    turn('touch b.txt', 'Add a second file'),
    turn('echo fixed > a.txt', 'Repair the letter'),
    turn('echo other > a.txt', 'Repair the letter'),
  ]);
  const host = await startHostFor({ agent }, { connectors: { 'git-branch': { readable: true } } });
  const source = commitAll(host.workspace());
  const night = async (crashes) => {
    if (crashes) {
      host.crashAt('effect-unsettled');
    }
    const { occurrence, effect } = await host.run(plan, source);
    expect([occurrence.state, effect.settled_by]).toEqual(['succeeded', crashes ? 'lookup' : 'connector']);
    return occurrence;
  };
  const branch = 'sal/repair-the-letter';

  const first = await night(true);
  expect(git(source, 'log', '-1', '--format=%b', branch)).toBe(
    `The agent's summary:\n\n> Repair the letter\n>\n> It was wrong.\n\nChecks that passed:\n- test -s a.txt\n\nRun: Repair it.\nCost: not reported\n\nSal-Occurrence: ${first.id}`,
  );
  await reply(host, await night(true));
  expect((await night()).message).toMatch(new RegExp(`^Nothing new to publish .*already on branch ${branch} `));
  expect(branchesOf(source)).toEqual([branch]);
  expect(subjectsOn(source, branch)).toEqual(['Add a second file', 'Repair the letter']);
  await night();
  expect(branchesOf(source)).toEqual([branch, `${branch}-2`]);
});

test('a reply leaves alone a branch that is checked out, being rebased or moved, and can undo one that is not', async () => {
  const changes = ['One', 'Two', 'Three', 'Four'].map((name) => turn(`touch ${name}`, `Add ${name}`));
  const agent = scriptedAgent([...changes, turn('rm One Four', 'Take it back')]);
  const host = await startHostFor({ agent });
  const source = commitAll(host.workspace());
  const first = (await host.run(plan, source)).occurrence;
  const branch = `sal/${first.id}`;
  const linked = host.path('linked');
  const replyBeside = async (subject) => {
    const tip = git(source, 'rev-parse', branch);
    const occurrence = await reply(host, first);
    expect(git(source, 'rev-parse', branch)).toBe(tip);
    expect(subjectsOn(source, `sal/${occurrence.id}`)).toEqual([subject, 'Add One']);
    return occurrence;
  };

  git(source, 'worktree', 'add', '-q', linked, branch);
  await replyBeside('Add Two');
  git(linked, '-c', 'sequence.editor=echo break >', 'rebase', '-qi', 'main');
  await replyBeside('Add Three');
  git(linked, 'rebase', '--abort');
  git(linked, 'commit', '-q', '--amend', '--no-edit', '--date=2001-01-01T00:00');
  git(source, 'worktree', 'remove', linked);
  const fourth = await replyBeside('Add Four');

  await reply(host, fourth);
  expect(subjectsOn(source, `sal/${fourth.id}`)).toEqual(['Take it back', 'Add Four', 'Add One']);
  expect(git(source, 'diff', 'main', `sal/${fourth.id}`)).toBe('');
});

test('the starter plan asks for a readable branch, and runs that publish one change together make one', async () => {
  const host = await startHost();
  const cwd = host.workspace();
  await host.ok('init', { cwd });
  commitAll(cwd);
  await host.ok('run', 'plan.yaml', '--connector', 'git-branch', { cwd });
  expect(branchesOf(cwd)).toEqual(['sal/list-the-files']);

  // A slow signature keeps each run between its look for the same change and its commit.
  const signer = host.path('signer');
  writeFileSync(signer, `#!/bin/sh\ncat >/dev/null; sleep 0.5; printf '\\n[GNUPG:] SIG_CREATED ' >&2; echo signed`, {
    mode: 0o755,
  });
  git(cwd, 'config', 'gpg.program', signer);
  await host.ok('config', 'set', 'connectors.git-branch.sign', 'true');
  const same = { steps: [{ command: 'touch same' }], connector: 'git-branch', branch: 'readable' };
  const runs = await Promise.all(['Add one', 'Add two'].map((objective) => host.run({ ...same, objective }, cwd)));
  expect(runs.map(({ occurrence }) => occurrence.state)).toEqual(['succeeded', 'succeeded']);
  expect(branchesOf(cwd)).toHaveLength(2);
});
