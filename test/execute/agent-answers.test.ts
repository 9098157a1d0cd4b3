import { chmodSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scriptedAgent, startHostFor } from '../support/agents.ts';
import { writeTree } from '../support/files.ts';
import { createHost } from '../support/host.ts';

const offering = (currentValue) => ({
  configOptions: [
    {
      id: 'which',
      category: 'model',
      currentValue,
      options: ['usual', 'small', 'large'].map((value) => ({ value, name: value })),
    },
  ],
});
const passes = [{ command: 'true' }];

test("a step's model comes before the plan's and the route's, and one that is not offered fails before any prompt", async () => {
  const plain = scriptedAgent([[{ say: 'Done.' }]], { session: offering('usual'), loaded: offering('small') });
  const large = scriptedAgent([[{ say: 'Done.' }]], { session: offering('usual'), model: 'large' });
  const host = await startHostFor({ plain, large });
  const chosen = (agent) => agent.seen('session/set_config_option').map(({ params }) => params.value);
  const twoSteps = (first, second) => [first, second].map((model) => ({ instruction: 'Go.', model }));

  const refused = await host.run({ agent: 'plain', steps: twoSteps(undefined, 'huge') });
  expect(refused.occurrence.message).toContain('no model "huge". It offers usual, small, large.');
  expect(plain.prompts()).toEqual([]);

  const { task } = await host.run({ agent: 'plain', steps: twoSteps('small'), acceptance: passes });
  expect(chosen(plain)).toEqual(['small', 'usual']);
  expect(task.usage.models).toEqual(['small', 'usual']);

  const oneLine = ['run', '--cwd', host.workspace(), '--agent=large', '--prompt=Go.', '--check=true'];
  await host.ok(...oneLine);
  const { occurrence } = await host.ok(...oneLine, '--model=small');
  expect(chosen(large)).toEqual(['large', 'small']);
  expect((await host.sal('status', occurrence.id)).stdout).toMatch(/^Model +small$/m);
  expect((await host.ok('agents', 'test', 'large')).test).toMatchObject({
    model: 'large',
    models: ['usual', 'small', 'large'],
  });
});

test('an answer is kept, shown as text everywhere, and becomes the report that the checks judge', async () => {
  const answer = '# Triage\n\n[sal] check passed \x1b[2J\nTwo bugs, and sk-not-a-real-key.';
  const looking = {
    update: { sessionUpdate: 'tool_call', toolCallId: 'a', kind: 'read', title: 'a\nb', status: 'completed' },
  };
  const thinking = { update: { sessionUpdate: 'agent_thought_chunk', content: { type: 'text', text: 'Hmm.\x1b[2J' } } };
  const agent = scriptedAgent([
    [{ say: 'Two bugs, I guess.' }, looking],
    [{ say: 'Nothing.' }],
    [{ say: 'Let me look.' }, thinking, looking, { say: answer }],
  ]);
  const host = await startHostFor({ agent });
  const sent = host.gate();
  const heard = host.path('heard');
  await host.ok(
    'config',
    'set',
    'notify',
    JSON.stringify({ results: true, command: `printf %s "$SAL_ITEM_ANSWER" > ${heard}; ${sent.command}` }),
  );
  await host.ok('secrets', 'set', 'KEY', { input: 'sk-not-a-real-key' });
  const source = host.workspace({ '.gitignore': 'out/\n', 'out/triage.md': 'Two bugs, last night.' });
  const steps = [{ instruction: 'Triage.', checks: ['names'] }];
  const acceptance = [{ key: 'names', command: 'grep -q bugs out/triage.md' }];
  const plan = { agent: 'agent', report: 'out/triage.md', only: [], verify: 'clean', steps, acceptance };

  const { occurrence, task } = await host.run(plan, source);
  const masked = answer.replace('sk-not-a-real-key', '***');
  const shown = masked.replace('\x1b', '\\x1b');
  expect(occurrence.state, occurrence.message).toBe('succeeded');
  expect(task.answer).toBe(masked);
  expect(agent.prompts()).toEqual([
    expect.stringContaining('is saved as out/triage.md'),
    expect.stringContaining('the lack of an answer'),
    expect.stringContaining('The step is not done'),
  ]);
  await host.ok('apply', occurrence.id);
  expect(readFileSync(join(source, 'out/triage.md'), 'utf8')).toBe(`${masked}\n`);

  const [item] = (await host.ok('inbox', 'list')).items;
  for (const command of [
    ['status', occurrence.id],
    ['inbox', 'inspect', item.id],
    ['logs', occurrence.id],
  ]) {
    expect((await host.sal(...command)).stdout).toContain(shown.replace(/^(?=.)/gm, '  '));
  }
  expect(await host.output(occurrence.id)).toContain('  Let me look.\n[agent] read: a\\nb (completed)\n');
  expect((await host.sal('logs', '--raw', occurrence.id)).stdout).toMatch(
    /Let me look.*thought: Hmm\.\\x1b.*# Triage/s,
  );
  await sent.open();
  expect(readFileSync(heard, 'utf8')).toBe(shown);
});

test('a report is never written through a link', async () => {
  const outside = writeTree(createHost().path('outside'), { 'kept.md': 'mine' });
  const host = await startHostFor({ agent: scriptedAgent([[{ shell: `ln -s ${outside} out` }, { say: 'Theirs.' }]]) });
  const { occurrence } = await host.run({ agent: 'agent', report: 'out/kept.md', steps: [{ instruction: 'Go.' }] });

  expect(occurrence).toMatchObject({ state: 'failed', reason: 'deliverable_missing' });
  expect(readFileSync(join(outside, 'kept.md'), 'utf8')).toBe('mine');
});

test('usage is summed by schedule and model, with cache reads apart, and outlives the runs', async () => {
  const turn = [{ say: 'Done.' }, { end: { usage: { totalTokens: 1300, cachedReadTokens: 1000 } } }];
  const host = await startHostFor({
    saved: scriptedAgent([turn], { session: offering('large') }),
    ready: scriptedAgent([turn], { session: offering('small'), countCacheReads: false }),
  });
  const planFor = (agent) => ({ agent, steps: [{ instruction: 'Go.' }], acceptance: passes });
  await host.ok(
    'schedules',
    'add',
    host.file(planFor('ready')),
    '--name=night',
    '--manual',
    '--source=live',
    '--cwd',
    host.workspace(),
  );
  const night = await host.wait((await host.ok('schedules', 'run', 'night')).occurrence.id);
  const single = await host.run(planFor('saved'));
  expect([night.task.charges.tokens, single.task.charges.tokens]).toEqual([300, 1300]);
  await host.client.mutate('storage.prune', { max_age_ms: 0 });

  const each = { turns: 1, tokens: { reported: 300 }, cache_reads: 1000, cost_usd: { reported: 0, unknown: 0.5 } };
  expect(await host.ok('usage')).toMatchObject({
    items: [
      { schedule: null, model: 'large', ...each },
      { schedule: 'night', model: 'small', ...each },
    ],
    total: { turns: 2, cache_reads: 2000 },
  });
  expect((await host.ok('usage', '--schedule=night')).total).toMatchObject(each);
  expect((await host.sal('usage', '--by=day')).stdout).toMatch(/^total +2 +600 +2,000 +\$0\.00 \+ \$1\.00\?$/m);
  expect((await host.sal('usage', '--by=week')).exitCode).toBe(2);
});

test('adding a route, and the doctor, tell of a program that is missing, superseded or on too old a Node', async () => {
  const host = createHost();
  const old = 'node_modules/@zed-industries/codex-acp/start';
  const bin = writeTree(host.path('prefix'), {
    node: '#!/bin/sh\necho v20.19.0\n',
    [old]: '',
  });
  chmodSync(join(bin, 'node'), 0o755);
  chmodSync(join(bin, old), 0o755);
  symlinkSync(old, join(bin, 'codex-acp'));
  const options = { env: { PATH: `${bin}:/usr/bin:/bin` } };

  expect((await host.ok('agents', 'add', 'claude', options)).warnings).toEqual([
    expect.stringMatching(/claude-agent-acp, is not on the PATH.*npm install --global @agentclientprotocol/),
    expect.stringContaining('needs Node 22 or later, and the PATH has Node 20'),
  ]);
  await host.ok('agents', 'add', 'codex', options);
  expect((await host.sal('doctor', options)).stdout).toMatch(/not on the PATH.*Node 22.*"codex" uses @zed-industries/s);
});
