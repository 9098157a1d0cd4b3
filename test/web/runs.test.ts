import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scriptedAgent, startHostFor } from '../support/agents.ts';
import { startHost } from '../support/host.ts';
import { openPage, serve } from '../support/web.ts';

const markup = '<img src="http://127.0.0.1:1/a.png" onerror="alert(1)">';
const inspect = async (host, occurrence_id) => host.client.query('occurrences.inspect', { occurrence_id });
const runIn = ({ page }) => /occ_\w+/.exec(page.url())[0];

test('a run is followed live, searched, read and applied, and its text stays text', async (context) => {
  const host = await startHost();
  const tab = await openPage(context, await serve(host));
  const { page } = tab;
  await tab.sees('Nothing needs you');

  const gate = host.gate();
  const cwd = host.workspace({ 'src/sum.js': 'const a = 1;\nb;\nc;\nd;\ne;\nf;\n', 'page.txt': markup });
  const command = String.raw`printf '\033[31mred\033[0m\n'; cat page.txt; echo; ${gate.command}
    seq 60000; sed -i.old 's/= 1/= 2/' src/sum.js; rm src/sum.js.old; cp page.txt out.html
    mkdir many; for n in $(seq 1000 1400); do echo "file $n" > many/$n.txt; done`;
  const plan = {
    steps: [{ key: 'build', command }],
    acceptance: [{ key: 'suite', command: 'true' }],
    outputs: ['*.html'],
  };
  const { id } = await host.submit(plan, cwd, { name: markup });
  await tab.follow(markup, tab.card('Under way'));
  await tab.follow('Log');
  const log = tab.card('Log');
  await tab.sees('waiting', log);
  await tab.sees(markup, log);
  expect(await log.getByText('red', { exact: true }).getAttribute('style')).toContain('--ansi-red');
  expect(await tab.button('Continue').count()).toBe(0);
  await tab.expectAccessible();

  await gate.open();
  await tab.sees('60000', log);
  expect(await log.locator('.log-line').count()).toBeLessThan(500);
  await page.keyboard.press('/');
  await page.keyboard.type('2345');
  await tab.sees('1 of 16');
  await page.keyboard.press('Enter');
  await expect
    .poll(() => log.locator('.log-line:has(.current)').allTextContents(), { timeout: 30_000 })
    .toEqual(['12345']);

  await tab.follow('Summary');
  await tab.card('Checks').getByLabel('succeeded').waitFor();
  await tab.sees('build', tab.card('Attempts'));
  await tab.expectAccessible();

  await tab.follow('Diff');
  await tab.sees('403 files');
  expect(await page.locator('.file-heading').count()).toBeLessThan(50);
  await tab.card('Files').evaluate((tree) => tree.scrollTo(0, 1e6));
  await page.getByTitle('src/sum.js').click();
  await tab.sees('const a = 2;');
  await page.reload();
  const row = page.locator('.diff-row.split').first();
  await row.waitFor();
  expect(await row.locator('del, ins, .hljs-keyword').allTextContents()).toEqual([
    'const a = 1;',
    'const',
    'const a = 2;',
    'const',
  ]);
  await tab.expectAccessible();

  await tab.follow('Outputs');
  await tab.sees(markup, tab.card('out.html'));
  const [saved] = await Promise.all([page.waitForEvent('download'), tab.button('Download').click()]);
  expect([saved.suggestedFilename(), readFileSync(await saved.path(), 'utf8')]).toEqual(['out.html', markup]);
  await tab.expectAccessible();

  const source = join(cwd, 'src/sum.js');
  writeFileSync(source, readFileSync(source, 'utf8').replace('f;', 'g;'));
  await tab.act('Apply');
  await tab.sees('src/sum.js', tab.dialog.getByRole('alert'));
  await tab.sees('Tick “Merge with later edits”', tab.dialog);
  await tab.sees(cwd, tab.dialog);
  await tab.expectAccessible();
  await tab.dialog.getByLabel('Merge').check();
  await tab.button('Apply', tab.dialog).click();
  await tab.sees(/Applied 403 changes.*No check has seen the merged files/);
  await page.getByText('Applied', { exact: true }).waitFor();
  expect(await page.locator('main button.primary').count()).toBe(0);
  expect(readFileSync(source, 'utf8')).toBe('const a = 2;\nb;\nc;\nd;\ne;\ng;\n');

  await host.run({ steps: [{ command: 'false' }] }, undefined, { name: 'broken' });
  await host.run({ steps: [{ command: 'true' }] });
  const [{ marks }] = (await host.client.query('timeline.read', {})).items;
  expect(marks.reduce((sum, { count }) => sum + count, 0)).toBe(3);
  expect(marks.map(({ name }) => name)).toContain('broken');
  await tab.follow('Runs');
  await tab.sees(id);
  await page.getByLabel('State', { exact: true }).selectOption('failed');
  await page.getByText(id).waitFor({ state: 'detached' });
  await tab.expectAccessible();
  await page.getByLabel('Search runs').fill('onerror');
  await page.reload();
  await tab.sees('No run matches');
  await page.getByLabel('State', { exact: true }).selectOption('');
  await tab.sees(id);
  await tab.open('/runs/occ_none');
  await tab.sees('There is no occurrence');
});

test('a stale dialog and a double click do no harm, and the page outlives the daemon', async (context) => {
  const host = await startHost();
  const witness = host.witness();
  const { id } = (
    await host.run({ steps: [{ command: `${witness.command}; echo try $(wc -l < ${witness.path}); false` }] })
  ).occurrence;
  const tab = await openPage(context, await serve(host));
  await tab.follow('Review', tab.card('Needs you'));
  await tab.sees(/try +1/, tab.card('How it ended'));
  await tab.follow('Log');

  await tab.button('Cancel').click();
  await host.ok('continue', id, '--detach');
  await host.wait(id);
  await tab.button('Cancel', tab.dialog).click();
  await tab.sees('It changed after you opened this');
  await tab.page.keyboard.press('Escape');
  expect((await inspect(host, id)).occurrence.state).toBe('failed');
  for (const [method, more] of [['apply'], ['retry'], ['continue'], ['accept'], ['reply', { text: 'a' }]]) {
    const stale = host.client.mutate(`occurrences.${method}`, { occurrence_id: id, revision: 1, ...more });
    await expect(stale).rejects.toMatchObject({ code: 'stale_revision' });
  }

  await tab.sees(/try +2/, tab.card('Log'));
  await host.restart(() => tab.sees('is down'));
  await tab.page.getByText('is down').waitFor({ state: 'detached' });
  await tab.button('Continue').press('Enter');
  await tab.dialog.waitFor();
  expect(await tab.page.locator(':focus').textContent()).toBe('Back');
  // Twice in one turn, before the button can be disabled.
  await tab.dialog.locator('form').evaluate((form) => [1, 2].map(() => form.requestSubmit()));
  await tab.sees(/try +3/, tab.card('Log'));
  await host.wait(id);
  expect(witness.count()).toBe(3);

  await tab.act('Retry');
  await tab.follow('The run it retries', tab.card('Details'));
  await tab.sees('cancelled');
  await tab.page.goBack();
  await host.wait(runIn(tab));
  await tab.sees('failed (step failed)');
  await tab.act('Cancel');
  await tab.sees('Cancelled.');
  expect([(await inspect(host, runIn(tab))).occurrence.state, witness.count()]).toEqual(['cancelled', 4]);
});

test("an agent's request is approved or denied, its answer read, and its work replied to and accepted", async (context) => {
  const long = `echo ${'x'.repeat(3000)} > ran #\u202eend`;
  const answer = `## Done\n\n**Bold** ${markup} ![pixel](http://127.0.0.1:1/b.png) [link](javascript:alert(1)) a&#x202E;b`;
  const cost = { sessionUpdate: 'usage_update', used: 1, size: 9, cost: { amount: 0.25, currency: 'USD' } };
  const asks = [long, 'make deploy'].map((command) => ({ ask: { kind: 'execute', command } }));
  const agent = scriptedAgent([
    [...asks, { printError: 'a mutter\n' }, { write: 'b.txt', content: 'b\n' }, { say: answer }, { update: cost }],
    [{ say: `${'>'.repeat(6000)} Also done.` }],
  ]);
  const host = await startHostFor({ agent });
  const { id } = await host.submit({ agent: 'agent', steps: [{ instruction: 'Work.' }] }, undefined, { name: 'work' });
  const tab = await openPage(context, await serve(host));

  await tab.follow('Inbox');
  await tab.sees(long.replace('\u202e', '\\u202e'), tab.card('Approvals'));
  await tab.expectAccessible();
  await tab.act('Approve');
  await tab.sees('make deploy', tab.card('Approvals'));
  await tab.act('Deny');
  await tab.sees('work: waiting (review)');
  expect(agent.seen('session/request_permission').map(({ choice }) => choice)).toEqual(['allow_once', 'reject_once']);
  await tab.button('Acknowledge').click();
  await tab.sees('The inbox is empty');

  await tab.follow('Overview');
  await tab.follow('work', tab.card('Needs you'));
  const said = tab.card("The agent's answer");
  await said.getByRole('heading', { name: 'Done' }).waitFor();
  await tab.sees(markup, said);
  await tab.sees('a\\u202eb', said);
  expect(await said.locator('img, a').count()).toBe(0);
  await tab.sees('$0.25', tab.card('Details'));
  await tab.expectAccessible();
  await tab.follow('Transcript');
  await tab.sees('## Done', tab.card('Log'));
  await tab.page.getByLabel('Raw').click();
  await tab.sees('a mutter', tab.card('Log'));

  await tab.act('Reply', { Instruction: 'And the tests.' });
  await tab.sees('The earlier run stays waiting (review) until you accept it.');
  await tab.sees('And the tests.', tab.card('Your reply'));
  await tab.sees('>>> Also done.', said);
  expect(agent.prompts().at(-1)).toContain('And the tests.');
  await tab.follow('The run it replies to');
  await said.getByRole('heading', { name: 'Done' }).waitFor();
  await tab.act('Accept');
  await tab.sees('Accepted.');
  expect((await inspect(host, id)).occurrence.state).toBe('succeeded_with_exception');

  await tab.follow('Inbox');
  await tab.act('Acknowledge all');
  await tab.sees('The inbox is empty');
});
