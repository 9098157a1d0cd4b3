import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { commandText } from '../../dist/base/shell-words.js';
import { openTerminal, openUi, salInTerminal } from '../rigs/terminal.ts';
import { scriptedAgent, startHostFor } from '../support/agents.ts';
import { createHost, salPath, startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';
import { oneStep } from '../support/plans.ts';

test('a job is created, inspected and triggered, and its log, diff and ids are shown', async (context) => {
  const host = await startHost();
  const [gate, cwd] = [host.gate(), host.workspace()];
  const ui = await openUi(context, host);

  await ui.palette('job actions create command');
  await ui.type('greet\r');
  await ui.see('Give either a command or a plan file');
  await ui.type(`\t${gate.command}; echo hi > new.txt; echo ov''er\ttest -s new.txt\t\t\x15${cwd}\r`);
  await ui.see(/› ?○ greet +idle/);
  await ui.palette('job actions binding');
  await ui.see(/The binding of greet[\s\S]*command: test -s new.txt/);
  await ui.press('End');
  await ui.see('max_steps: 1');
  await ui.press('q');
  await ui.palette('job actions trigger');
  await ui.type('\x15first\r');

  const { occurrence_id } = await host.event('occurrence.running');
  await ui.see(/●.*greet +running/);
  await ui.press('Right');
  await ui.see(/^ waiting$/m);
  await gate.open();
  await ui.see(/^ over$/m);
  const { occurrence, task } = await host.wait(occurrence_id);
  expect(occurrence).toMatchObject({ key: 'first', state: 'succeeded' });
  await ui.press('Right');
  await ui.see('+hi');
  await ui.press('Right');
  const screen = await ui.see('✓ check-1');
  const { id, worker_id } = task.attempts.at(-1);
  for (const shown of [occurrence_id, occurrence.job_id, task.id, id, worker_id, '1/32 verifications']) {
    expect(screen).toContain(shown);
  }
});

test('a schedule is captured, run and revised, and a stale revision is kept for review', async (context) => {
  const host = await startHost();
  const { session } = await host.client.mutate('sessions.create', { cwd: host.workspace() });
  await host.client.mutate('tasks.create', { session_id: session.id, plan: oneStep('true') });
  const current = async () => (await host.client.query('schedules.inspect', { definition_id: 'nightly' })).definition;
  const ui = await openUi(context, host);

  await ui.palette('recurring capture');
  await ui.type('\rnightly\t\x15every 6h\r');
  await ui.see(/nightly +·+ every 6h +in /);
  await ui.type('t\r');
  await ui.see('·✓ every 6h');
  await ui.palette('recurring revise');
  await ui.type('\x15daily 09:00\t\x15Asia/Kolkata\t\t\t \r');
  await ui.see(/daily 09:00 +paused/);
  const schedule = { kind: 'daily', time: '09:00', timezone: 'Asia/Kolkata' };
  expect(await current()).toMatchObject({ revision: 2, status: 'paused', schedule });

  await ui.type('e\x15every 1h');
  await ui.see('every 1h');
  await host.client.mutate('schedules.resume', { definition_id: 'nightly' });
  await ui.press('Enter');
  await ui.see(/1 rejected[\s\S]*is at revision 3, not 2/);
  expect(await current()).toMatchObject({ revision: 3, schedule });
  await ui.press('o');
  await ui.see(/Occurrences of nightly[\s\S]*succeeded/);
  await ui.press('7');
  await ui.see(/Revise nightly +rejected \(stale_revision\)/);
  await ui.type('x\r');
  await ui.see('The outbox is empty');
});

test('the inbox is paged and acknowledged, and a stopped run is continued and finished', async (context) => {
  const host = await startHost();
  const cwd = host.workspace();
  const { occurrence } = await host.run(oneStep('false'), cwd, { name: 'broken' });
  await Promise.all(Array.from({ length: 32 }, () => host.run({ steps: [{ command: ['true'] }] }, cwd)));
  const ui = await openUi(context, host);
  await ui.see(/1 needs you[\s\S]*Needs you +› ?! broken: failed/);

  await ui.palette('operator inbox all sessions');
  await ui.press(']');
  await ui.see('33 of 33');
  await ui.type('[i');
  await ui.see(`sal continue ${occurrence.id}`);
  await ui.type('qa');
  await ui.seeNo('needs you');
  const { items } = await host.client.query('inbox.list', { session_id: occurrence.session_id, all: true });
  expect(items).toMatchObject([{ state: 'acknowledged' }]);

  await ui.type('1cruntime-ms=2h\r');
  await host.event('inbox.reopened');
  await ui.see(/broken: failed[\s\S]*f finish/);
  await ui.type('fknown to fail\r');
  await host.event('occurrence.succeeded_with_exception');
  const { task, occurrence: finished } = await host.wait(occurrence.id);
  expect([task.attempts.length, finished.exception.reason]).toEqual([2, 'known to fail']);
  expect(task.extensions).toMatchObject({ runtime_ms: 7_200_000 });
});

test("an agent's requests are denied and approved", async (context) => {
  const asking = (command) => ({ ask: { kind: 'execute', command }, granted: [{ say: `may ${command}` }] });
  const { route } = scriptedAgent([[asking('make clean'), asking('make all')]]);
  const host = await startHost({ settings: { agents: { scripted: route } } });
  const { id } = await host.submit({ agent: 'scripted', steps: [{ instruction: 'Build.' }] });
  const ui = await openUi(context, host);
  await ui.see(/Asks .*make clean/);
  await ui.type('n\r');
  await ui.see(/Asks .*make all/);
  await ui.press('y');
  await ui.see('command: make all');
  await ui.press('Enter');
  await host.wait(id);
  expect((await host.output(id)).match(/may make \w+/g)).toEqual(['may make all']);
});

test('it waits for a daemon, keeps its session across a restart, and shows a takeover', async (context) => {
  needs(context, 'tmux');
  const host = await startHost();
  const { session_id } = await host.define(oneStep('true'));
  await host.ok('daemon', 'stop');
  const ui = await salInTerminal(host, ['ui', '--session', session_id]);
  await ui.see(/reconnecting[\s\S]*No daemon is running/);
  await host.ok('daemon', 'start');
  await ui.see(/● ready.*in control/);

  await host.killDaemon();
  await host.run(oneStep('true'), host.workspace(), { name: 'later' });
  await ui.see(/in control[\s\S]*later +succeeded/);
  await expect(host.client.query('sessions.acquire', { session_id })).rejects.toMatchObject({ code: 'not_controller' });

  await host.client.query('sessions.acquire', { session_id, takeover: true });
  await ui.see('Another client has taken over');
  await ui.type('t\r');
  await ui.see('no longer controls');
  // T takes back the session that was lost, though another is selected.
  await ui.press('Down');
  await ui.see(/›✓ later/);
  await ui.press('T');
  await ui.see(new RegExp(`Take this session from[^]*${session_id}`));
  await ui.press('Enter');
  await ui.see('in control');
  await ui.type('7r\r');
  await ui.see('The outbox is empty');
  expect((await host.client.query('occurrences.list', {})).items).toHaveLength(2);
});

test('escape sequences and pasted keys stay text, the screen resizes, and the terminal is restored', async (context) => {
  needs(context, 'tmux');
  const host = await startHost();
  const noisy = String.raw`seq 100000; printf '10%%\r99%%\n\033]2;retitled\007\033[2J字\n'`;
  await host.run(oneStep(noisy), host.workspace(), { name: 'a\x1b[31m字字字'.padEnd(150, 'x') });
  expect((await host.sal('status')).stdout).toContain('a\\x1b[31m');
  const sal = commandText([process.execPath, salPath, 'ui']);
  const script = `echo before; was=$(stty -g); ${sal}; echo "exit $?"; [ "$was" = "$(stty -g)" ] && echo restored; cat`;
  const ui = await openTerminal(host, ['sh', '-c', script], { env: { CI: 'true', NO_COLOR: '1' } });
  await ui.see(/a\\x1b\[31m字字字x+… +succeeded/);
  await ui.press('Right');
  await ui.see(/^ 100000\n 99%\n \\x1b\]2;retitled\\x07\\x1b\[2J字$/m);
  expect(await ui.variable('pane_title')).not.toBe('retitled');
  expect(await ui.tmux('capture-pane', '-p', '-e')).not.toMatch(/\[3[1-6]m[^字]/);

  await ui.tmux('set-buffer', 'q\n', ';', 'paste-buffer', '-p');
  for (const [columns, rows] of [
    [160, 40],
    [50, 14],
    [80, 24],
  ]) {
    await ui.tmux('resize-window', '-x', columns, '-y', rows);
    await ui.see(new RegExp(`^ sal .*\\n(.*\\n){${rows - 2}}(?=.{${columns - 1}}$).*\\? keys$`));
  }
  await ui.press('q');
  await ui.see(/^before\nexit 0\nrestored/);
  expect([await ui.variable('alternate_on'), await ui.variable('cursor_flag')]).toEqual(['0', '1']);
});

test('a signal restores the terminal too', async (context) => {
  const ui = await openUi(context, await startHost());
  const { stdout: pid } = await execa('pgrep', ['-P', await ui.variable('pane_pid')]);
  process.kill(Number(pid), 'SIGTERM');
  await ui.see('exit 143');
  expect(await ui.variable('alternate_on')).toBe('0');
});

test('without a terminal it says so', async () => {
  const { exitCode, stderr } = await createHost().sal('ui');
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('needs a terminal')]);
});

test("an agent's result is accepted, merged into a source that has moved on, and replied to", async (context) => {
  const agent = scriptedAgent([[{ shell: 'echo agent >> a.txt' }], [{ say: 'Again.' }], [{ say: 'Done.' }]]);
  const host = await startHostFor({ agent });
  const file = join(host.workspace({ 'a.txt': '1\n2\n3\n' }), 'a.txt');
  const { occurrence } = await host.run({ agent: 'agent', steps: [{ instruction: 'Add a line.' }] }, dirname(file));
  writeFileSync(file, 'mine\n2\n3\n');
  const ui = await openUi(context, host);
  await ui.press('3');
  await ui.see(/A apply +R reply +y accept/);
  await ui.type('y');
  await ui.see('Nothing is applied');
  await host.ok('continue', occurrence.id, '--text', 'Look again.', '--detach');
  const { task } = await host.wait(occurrence.id);
  await ui.type('\r');
  await ui.see(/is at revision/);
  await ui.seeNo('Nothing is applied');
  await ui.see(new RegExp(`waiting.*${task.attempts.at(-1).id}.*y accept`, 's'));
  await ui.type('y');
  await ui.see('Nothing is applied');
  await ui.type('\r');
  await ui.see(/State +succeeded_with_exception/);

  await ui.type('A');
  await ui.see(/modified +a.txt/);
  await ui.type('\r');
  await ui.see('since the capture');
  await ui.press('Right', 'Enter');
  await ui.see('Applied 1 change');
  expect(readFileSync(file, 'utf8')).toBe('mine\n2\n3\nagent\n');

  await ui.see('R reply');
  await ui.type('R');
  await ui.see(/Reply to /);
  await ui.type('One more.\r');
  const { occurrence_id } = await host.event('occurrence.running', (event) => event.occurrence_id !== occurrence.id);
  expect((await host.wait(occurrence_id)).occurrence.reply_to).toBe(occurrence.id);
  expect(agent.prompts()[2]).toContain('One more.');
});
