import { chmodSync } from 'node:fs';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { shellQuote } from '../../dist/base/shell-words.js';
import { sshArguments } from '../../dist/client/ssh.js';
import { sshdNeeds, startSshd } from '../rigs/sshd.ts';
import { salInTerminal } from '../rigs/terminal.ts';
import { createHost, startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';

const remoteArguments = (sshd, far, bin = sshd.bin) => ['remote', 'rig', '--remote-bin', bin, '--state', far.state];

function script(host, text) {
  const path = host.file(`#!/bin/sh\n${text}\n`, '');
  chmodSync(path, 0o755);
  return path;
}

/** A remote `sal` whose first bridge falls silent at the reply to a trigger, which alone has a `duplicate` field. */
function losingOneTriggerReply(far, sshd) {
  const [sal, once] = [sshd.bin, far.path('once')].map(shellQuote);
  return script(
    far,
    `if [ "$1" = --version ] || ! mkdir ${once} 2>/dev/null; then exec ${sal} "$@"; fi
    ${sal} "$@" | sed -u '/"duplicate":/,$d'`,
  );
}

test.for(['/bin/sh', '/usr/bin/fish'])('arguments, input and exit codes cross a %s login', async (shell, context) => {
  needs(context, ...sshdNeeds, shell);
  const far = await startHost();
  const sshd = await startSshd({ shell });
  const remote = (...args) => far.sal(...remoteArguments(sshd, far), ...args);
  const words = [
    'two words',
    `it's "$HOME" $(id) \`id\``,
    'a;b|c&d>e*',
    'back\\\\slash\\',
    '',
    'new\nline',
    'é',
    '--json',
  ];
  const command = ['sh', '-c', 'printf "<%s>" "$@"; exit 3', 'sh', ...words];

  const ran = await remote('--', 'run', '--cwd', far.workspace(), '--', ...command, { env: sshd.env });
  expect(ran, ran.stderr).toMatchObject({ exitCode: 1, stdout: words.map((word) => `<${word}>`).join('') });

  const input = 'steps: [{ command: "true" }]';
  const missing = await remote('--json', '--', 'tasks', 'create', 'ses_none', '--plan', '-', { env: sshd.env, input });
  expect(missing.exitCode).toBe(5);
  expect(JSON.parse(missing.stdout).error.code).toBe('not_found');
});

test('a host name is never an option, and nothing is forwarded whatever the configuration says', async (context) => {
  needs(context, 'ssh');
  const near = createHost();
  const env = { PATH: near.directory };
  for (const args of [
    ['--', '-oProxyCommand=true'],
    ['two words', '--', 'status'],
    ['a;b', '--', 'status'],
  ]) {
    expect(await near.json('remote', '--remote-bin', '/sal', ...args, { env })).toMatchObject({ exitCode: 2 });
  }
  const config = near.file('ForwardAgent yes\nLocalForward 40000 127.0.0.1:40001\nUser someone\n', '');
  const remote = { host: 'rig', bin: '/sal', state: null };
  const { stdout } = await execa('ssh', ['-G', '-F', config, ...sshArguments(remote, ['status'])]);
  expect(stdout.split('\n')).toEqual(expect.arrayContaining(['forwardagent no', 'user someone']));
  expect(stdout).not.toMatch(/^localforward/m);
});

test('failures say whether the command can have run, and a different version is named', async (context) => {
  needs(context, ...sshdNeeds, 'tmux');
  const far = await startHost();
  const sshd = await startSshd();
  const { env } = sshd;
  const remote = (bin, ...args) => far.sal(...remoteArguments(sshd, far, bin), '--', ...args, { env });

  const absent = await remote('/no/sal', 'status');
  expect([absent.exitCode, absent.stderr]).toEqual([6, expect.stringContaining("Can't run /no/sal on rig")]);

  const other = script(far, `[ "$1" = --version ] && echo 99.0.0 || echo '{"protocol": 99}'`);
  expect((await remote(other, 'status')).stderr).toContain('Version mismatch: sal is 99.0.0 on rig');
  const terminal = await salInTerminal(far, remoteArguments(sshd, far, other), { env, columns: 200 });
  await terminal.see(/Version mismatch: sal is 99.0.0 on rig.*different protocols/);

  const gate = far.gate();
  const follow = () => remote(sshd.bin, 'run', '--cwd', far.workspace(), '--', 'sh', '-c', gate.command);
  const ended = follow();
  await ended.iterable({ preserveNewlines: true }).next();
  ended.kill();
  // This waits for ssh too, which holds the pipes.
  expect((await ended).signal).toBe('SIGTERM');

  const cutShort = follow();
  await cutShort.iterable({ preserveNewlines: true }).next();
  sshd.isRefusing = true;
  sshd.cut();
  expect((await cutShort).exitCode).toBe(7);
  expect((await remote(sshd.bin, 'status')).exitCode).toBe(6);
  await gate.open();
});

test.for(['the same UI', 'a restarted UI', 'sal outbox retry'])(
  'a trigger whose reply is cut off is delivered by %s, and runs once',
  async (deliverer, context) => {
    needs(context, ...sshdNeeds, 'tmux');
    const [near, far] = [createHost(), await startHost()];
    const sshd = await startSshd();
    const { env } = sshd;
    const witness = far.witness();
    const job = await far.define({ steps: [{ command: witness.command }] }, far.workspace(), { name: 'repair' });
    const args = [...remoteArguments(sshd, far, losingOneTriggerReply(far, sshd)), '--session', job.session_id];
    let ui = await salInTerminal(near, args, { env });
    await ui.see(/rig.*ready[\s\S]*repair/);
    await ui.press('t');
    await ui.see('Key');

    await ui.press('Enter');
    const { occurrence_id } = await far.event('occurrence.queued');
    sshd.isRefusing = true;
    sshd.cut();
    await ui.see(/1 unsent[\s\S]*\[Context\]/);
    const [entry] = (await near.ok('outbox', 'list')).items;
    expect(entry).toMatchObject({ state: 'pending', method: 'jobs.run', remote: { host: 'rig', state: far.state } });
    expect((await far.ok('outbox', 'list')).items).toEqual([]);

    if (deliverer !== 'the same UI') {
      await ui.press('q');
      await ui.see('exit 0');
    }
    sshd.isRefusing = false;
    if (deliverer === 'sal outbox retry') {
      const reply = await near.ok('outbox', 'retry', entry.id, { env });
      expect(reply).toMatchObject({ duplicate: false, occurrence: { id: occurrence_id } });
    } else {
      ui = deliverer === 'the same UI' ? ui : await salInTerminal(near, args, { env });
      await ui.see('Delivered from the outbox: Trigger repair');
    }
    await far.wait(occurrence_id);
    expect((await far.client.query('occurrences.list', {})).items).toHaveLength(1);
    expect(witness.count()).toBe(1);
    expect((await near.ok('outbox', 'list')).items).toEqual([]);
  },
);
