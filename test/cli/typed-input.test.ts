import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { commitAll, git } from '../support/files.ts';
import { startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';
import { oneStep } from '../support/plans.ts';

test('every command that takes a timing warns people and programs of one that is easy to misread', async () => {
  const host = await startHost({ settings: { notify: { command: 'true' } } });
  const cwd = host.workspace();
  const { session } = await host.client.mutate('sessions.create', { cwd });
  const { task } = await host.client.mutate('tasks.create', { session_id: session.id, plan: oneStep('true') });
  await host.client.mutate('schedules.add', { cwd, plan: oneStep('true'), name: 'plain' });

  for (const command of [
    ['preview'],
    ['add', '--name', 'added', '--cwd', cwd, host.file(oneStep('true'))],
    ['create', task.id, '--revision', 1],
    ['replace', 'plain', '--dry-run'],
    ['update', 'plain', '--revision', 1],
    ['replace', 'plain'],
  ]) {
    const timing = ['--cron', '*/90 0 1 1 *', '--tz', 'EST'];
    const { stdout, stderr } = await host.sal('--json', 'schedules', ...command, ...timing);
    const { warnings } = JSON.parse(stdout);
    expect(warnings, stdout).toEqual([expect.stringContaining('--every 90m'), expect.stringContaining('New_York')]);
    expect(stderr).toBe(warnings.map((warning) => `Warning: ${warning}\n`).join(''));
  }
  const ambiguous = await host.json('schedules', 'preview', '--every', '1M');
  expect(ambiguous).toMatchObject({ exitCode: 2, error: { message: expect.stringContaining('minute or a month') } });
});

test('control characters in a name stay text in the commit, the notification and the terminal', async (context) => {
  needs(context, 'git');
  const host = await startHost();
  const sent = host.path('sent');
  await host.ok(
    'config',
    'set',
    'notify.command',
    `{ printf '%s\\n' "$SAL_ITEM_TITLE" "$SAL_ITEM_DETAIL"; cat; } > ${sent}`,
  );
  const source = commitAll(host.workspace());
  const name = 'a\x1b]2;b\x07\x9b\u202e\n\nSigned-off-by: c';
  const spelt = String.raw`a\x1b]2;b\x07\x9b\u202e\n\nSigned-off-by: c`;
  const plan = { ...oneStep('echo b > a.txt'), objective: name, connector: 'git-branch' };

  const { occurrence } = await host.run(plan, source, { name, key: name });
  await host.event('notification.delivered');

  expect(git(source, 'log', '-1', '--format=%s', `sal/${occurrence.id}`)).toBe(spelt);
  const notification = readFileSync(sent, 'utf8');
  expect(notification.split('\n')[0]).toContain(spelt);
  expect(JSON.parse(notification.trim().split('\n').at(-1)).title).toContain(spelt);
  const shown = await Promise.all(
    [['inbox', 'list'], ['status'], ['--json', 'status']].map((args) => host.sal(...args)),
  );
  for (const text of [notification, ...shown.map(({ stdout }) => stdout)]) {
    expect(text).toContain('Signed-off-by');
    expect(text).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  }
});
