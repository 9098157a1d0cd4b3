import { expect, test } from 'vitest';
import { openUi } from '../rigs/terminal.ts';
import { startHost } from '../support/host.ts';
import { oneStep } from '../support/plans.ts';

test('a schedule is added after a correction, shows its latest log, and is paused', async (context) => {
  const host = await startHost();
  const cwd = host.workspace();
  const ui = await openUi(context, host);

  await ui.type(`Sreport\techo rep''orted\t\t\t\x15${cwd}-gone\tlive\tdaily at 09:00`);
  await ui.see(/Would run( +\S+ 09:00:00){3}/);
  await ui.press('Enter');
  await ui.see(/1 rejected[\s\S]*Add a schedule[\s\S]*Enter confirm/);
  await ui.press('Up', 'Up');
  await ui.type(`\x15${cwd}\r`);
  await ui.see(/report +·{10} daily 09:00 +in /);
  expect((await host.ok('outbox', 'list')).items).toEqual([]);

  await ui.type('e\t\t\t\x15two\r');
  await ui.see('"two" is not a whole number');
  await ui.press('Escape');
  await ui.seeNo('Revise report');

  await ui.type('t\r');
  await ui.see(/·✓ daily 09:00[\s\S]*Last run +succeeded/);
  await ui.press('Right');
  await ui.see(/^ reported$/m);
  await ui.type('p\r');
  await ui.see(/daily 09:00 +paused[\s\S]*p resume/);
  await ui.type('p\r');
  await ui.see(/daily 09:00 +in /);
});

test('a new job waits in its form while the daemon is away', async (context) => {
  const host = await startHost();
  const ui = await openUi(context, host);
  await host.restart(async () => {
    await ui.see('reconnecting');
    await ui.type(`Npatient\ttrue\t\t\t\x15${host.workspace()}\r`);
    await ui.see('no job was created');
  });
  await ui.see('● ready');
  await ui.press('Enter');
  await ui.see(/patient +idle/);
  expect((await host.client.query('sessions.list', {})).items).toHaveLength(1);
});

test('Home points at what matters most until a key is pressed, and then stays with its run', async (context) => {
  const host = await startHost();
  const [gate, cwd] = [host.gate(), host.workspace()];
  await host.run(oneStep('true'), cwd, { name: 'done' });
  const ui = await openUi(context, host);
  await ui.see('›✓ done');
  await host.submit(oneStep(`${gate.command}; false`), cwd, { name: 'watched' });
  await host.run(oneStep('false'), cwd, { name: 'broken' });
  await ui.see(/›! broken[\s\S]*● watched/);

  await ui.press('Down');
  await ui.see('›● watched');
  await gate.open();
  await ui.see(/›! watched: failed/);
});

test('Home finds the next slot behind a whole page of newer schedules', async (context) => {
  const host = await startHost();
  const template = { cwd: host.workspace(), plan: oneStep('true'), source: 'in-place' };
  const add = (name, schedule) => host.client.mutate('schedules.add', { ...template, name, schedule });
  await add('hourly', { kind: 'interval', every_ms: 3_600_000 });
  await Promise.all(Array.from({ length: 32 }, (_, index) => add(`manual-${index}`)));
  const ui = await openUi(context, host);
  await ui.see(/Next +›● hourly/);
});

test('the queue follows its entries, shows a report and cancels', async (context) => {
  const host = await startHost();
  const node = '.claude/skills/deploy/SKILL.md';
  const cwd = host.workspace({ [node]: '---\nname: deploy\ndescription: Deploys\n---\n# Rolling out\n' });
  const ui = await openUi(context, host);
  await ui.press('6');
  await ui.see('The queue is empty');

  await host.client.mutate('queue.submit', { cwd, action: 'outline', node });
  await ui.see(new RegExp(`outline ${node} +queued`));
  await host.client.mutate('queue.run', { cwd });
  await ui.see(/✓ outline.*completed/);
  await ui.press('i');
  await ui.see(/Queue entry[\s\S]*report:/);
  await ui.press('End');
  await ui.see('Rolling out');
  await ui.press('q');

  const { entry } = await host.client.mutate('queue.submit', { cwd, action: 'summarize', node });
  await ui.see('summarize');
  await ui.press('Up');
  await ui.type('x\r');
  await ui.see('failed (user-cancelled)');
  expect((await host.client.query('queue.show', { entry_id: entry.id })).entry.reason).toBe('user-cancelled');
});
