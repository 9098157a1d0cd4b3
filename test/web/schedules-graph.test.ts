import { expect, test } from 'vitest';
import { scriptedAgent, startHostFor } from '../support/agents.ts';
import { addSchedule, every, hourMs } from '../support/schedules.ts';
import { openPage, serve } from '../support/web.ts';

const project = {
  'CLAUDE.md': 'Ask @reviewer. See [the style](docs/style.md).\n',
  '.claude/agents/reviewer.md': '---\nname: reviewer\n---\n# How to review\n',
};

test('the timeline, a schedule, the graph and the queue', async (context) => {
  const cost = { sessionUpdate: 'usage_update', used: 1, size: 9, cost: { amount: 0.5, currency: 'USD' } };
  const host = await startHostFor({ agent: scriptedAgent([[{ update: cost }]]) });
  const plan = { agent: 'agent', steps: [{ instruction: 'Work.' }], acceptance: [{ command: 'true' }] };
  const nightly = await addSchedule(host, plan, { schedule: every(5 * hourMs) });
  const ticks = await addSchedule(host, 'true', { name: 'ticks', schedule: every(1000) });
  await ticks.change('pause');
  const before = Date.now();
  await host.restart();
  const cwd = host.workspace(project);
  const tab = await openPage(context, await serve(host, ['--cwd', cwd]));
  const { page } = tab;

  const { downtime, items } = await host.client.query('timeline.read', {});
  expect(downtime).toHaveLength(1);
  expect(downtime[0].from).toBeGreaterThanOrEqual(before);
  expect(items.map(({ schedule, slots }) => [schedule.name, slots.length])).toEqual([
    ['nightly', 4],
    ['ticks', 0],
  ]);
  await page.getByTitle('The daemon was down').waitFor();
  await page.getByTitle('skipped (paused)').waitFor();

  await tab.follow('nightly', tab.card('Timeline'));
  await tab.sees('It has not run yet');
  expect(await tab.card('Next slots').getByRole('listitem').count()).toBe(3);
  await tab.act('Run now');
  await tab.sees('succeeded');
  await page.goBack();
  await tab.sees('median $0.50', tab.card('Cost'));
  await tab.card('Duration').getByTitle('succeeded').waitFor();
  await tab.sees((await nightly.occurrences())[0].id, tab.card('History'));
  await tab.expectAccessible();
  await tab.act('Pause');
  await tab.sees('Paused.');
  expect((await nightly.definition()).status).toBe('paused');
  await tab.act('Resume');
  await tab.sees('Resumed.');
  const { definition } = await nightly.change('replace', { on_failure: 'close' });
  await page.waitForURL(`**/${definition.id}`);
  expect(definition.status).toBe('active');

  await tab.follow('Schedules');
  await tab.sees('every 5h');
  await tab.expectAccessible();
  await tab.follow('ticks');
  await tab.sees('paused', tab.card('Skipped slots'));
  await tab.follow('Overview');
  await page.getByTitle('nightly: succeeded').waitFor();
  await tab.expectAccessible();

  const holder = await (await addSchedule(host, 'false', { name: 'held', schedule: every(hourMs) })).run();
  await tab.follow('Schedules');
  await tab.sees('once its run is settled');
  await page.getByRole('link', { name: 'held', exact: true }).click();
  await tab.sees('skipped while held up', tab.card('Next slots'));
  await tab.follow('Open the run');
  await page.waitForURL(`**/runs/${holder.id}`);

  await host.ok('queue', 'submit', 'outline', '--node', '.claude/agents/reviewer.md', { cwd });
  await host.sal('queue', 'run', '--all', { cwd });
  await tab.follow('Graph');
  await tab.sees('docs/style.md', tab.card('Issues'));
  expect(await page.locator('.edge').count()).toBe(1);
  await page.getByTitle('.claude/agents/reviewer.md').click();
  await tab.sees('How to review', tab.card('Report: outline'));
  await tab.expectAccessible();
  await page.getByLabel('Project directory').fill(`${cwd}/missing`);
  await page.keyboard.press('Enter');
  await tab.sees('is not a directory');

  await tab.follow('Queue');
  const { entry } = await host.ok('queue', 'submit', 'summarize', '--node', '.claude/agents/reviewer.md', { cwd });
  await tab.sees('summarize');
  await tab.expectAccessible();
  await tab.follow('reviewer.md');
  await tab.act('Cancel');
  await tab.sees('failed (user-cancelled)');
  expect(page.url()).toContain(entry.id);
  await tab.expectAccessible();
});
