import { join } from 'node:path';
import { expect, test } from 'vitest';
import { UsageMeter } from '../../dist/execute/agents/usage-meter.js';
import { scriptedAgent } from '../support/agents.ts';
import { scratchDirectory } from '../support/files.ts';
import { startHost } from '../support/host.ts';

const usage = (used, amount) => ({
  sessionUpdate: 'usage_update',
  used,
  size: 1e6,
  cost: amount && { amount, currency: 'USD' },
});
const total = (totalTokens) => ({ end: { usage: { totalTokens, inputTokens: totalTokens, outputTokens: 0 } } });
const reservations = { turnTokens: 1000, turnCostUsd: 0.1 };

function neverPassing(limits, max_turns = 10) {
  const steps = [{ instruction: 'Try.', checks: ['never'], max_turns }];
  return { agent: 'agent', steps, acceptance: [{ key: 'never', command: 'false' }], limits };
}

async function start(turns) {
  const agent = scriptedAgent(turns, reservations);
  return { agent, host: await startHost({ settings: { agents: { agent: agent.route }, killGraceMs: 20_000 } }) };
}

test('reported, estimated and unknown use are all charged, and shown apart', async () => {
  const { host } = await start([[{ update: usage(50, 0.25) }, total(70)], [{ update: usage(300, 0.75) }], []]);
  const { task } = await host.run(neverPassing({ cost_usd: 5 }, 3));
  expect(task.charges).toMatchObject({ requests: 3, tokens: 1370, cost_usd: expect.closeTo(0.85) });
  expect(task.usage).toMatchObject({
    tokens: { reported: 70, estimated: 300, unknown: 1000 },
    cost_usd: { reported: 0.75, estimated: 0, unknown: 0.1 },
  });
  const { stdout } = await host.sal('tasks', 'inspect', task.id);
  expect(stdout).toContain('$0.85 of $5.00: $0.75 reported, $0.00 estimated, $0.10 unknown');
});

test('every limit stops an agent that reports nothing, and only an extension gets past it', async () => {
  const { host } = await start([[]]);
  const limited = Object.entries({ requests: 3, tokens: 2500, cost_usd: 0.3, verification_runs: 3 });
  const judged = limited.map(async ([name, limit]) => {
    const { occurrence, task } = await host.run(neverPassing({ [name]: limit }));
    const goOn = (extend) => host.client.mutate('occurrences.continue', { occurrence_id: occurrence.id, extend });
    expect([occurrence.state, occurrence.reason, task.charges.requests], name).toEqual(['blocked', 'limit', 3]);
    await expect(goOn({})).rejects.toMatchObject({ code: 'limit' });
    await goOn({ [name]: name === 'cost_usd' ? 0.4 : limit + 1 });
    expect((await host.wait(occurrence.id)).task, name).toMatchObject({ reason: 'limit', charges: { requests: 4 } });
  });
  await Promise.all(judged);
});

test('--limit bounds the one-line form, and a misspelt limit or cap is refused by name', async () => {
  const { host } = await start([[]]);
  const work = ['--agent', 'agent', '--prompt', 'Go.', '--check', 'false', '--cwd', host.workspace()];
  const { task } = await host.json('run', ...work, '--limit', 'cost_usd=.2', '--timeout', '5m');
  expect(task).toMatchObject({ reason: 'limit', charges: { requests: 2 }, limits: { runtime_ms: 300_000 } });
  const schedule = ['schedules', 'add', '--name', 'capped', '--every', '30d', '--daily-cap'];
  for (const line of [['run', '--limit'], schedule]) {
    const refusal = { exitCode: 2, error: { message: expect.stringContaining('cost_us') } };
    expect(await host.json(...line, 'cost_us=1', ...work)).toMatchObject(refusal);
  }
});

test('a report past a limit cancels the turn, and is charged in full', async () => {
  const { host, agent } = await start([[{ update: usage(5000, 2) }, { hang: true }]]);
  for (const limits of [{ cost_usd: 1 }, { tokens: 4000 }]) {
    const { task } = await host.run(neverPassing(limits));
    expect(task).toMatchObject({ state: 'blocked', reason: 'limit', charges: { tokens: 5000, cost_usd: 2 } });
  }
  expect(agent.seen('session/cancel')).toHaveLength(2);
  expect((await host.run(neverPassing({ runtime_ms: 500 }))).task).toMatchObject({ state: 'blocked', reason: 'limit' });
});

test('a report that comes after its turn has ended is charged to that turn', async () => {
  const [checking, heard] = ['checking', 'heard'].map((name) => join(scratchDirectory(), name));
  const until = (path) => `until [ -e ${path} ]; do sleep 0.02; done`;
  const late = [{ shell: until(checking) }, { update: usage(70, 3) }, { read: 'a.txt' }, { shell: `touch ${heard}` }];
  const { host } = await start([[{ afterTurn: late }], []]);
  const acceptance = [{ key: 'never', command: `touch ${checking}; ${until(heard)}; false` }];
  const { task } = await host.run({ ...neverPassing({ cost_usd: 2 }, 2), acceptance });
  expect(task).toMatchObject({ reason: 'limit', charges: { requests: 1 }, usage: { cost_usd: { reported: 3 } } });
});

test('a long turn with no report reserves again and again, until a limit cancels it', async () => {
  const calls = (count) =>
    Array.from({ length: count }, (_, id) => ({
      update: { sessionUpdate: 'tool_call', toolCallId: `${id}`, title: '' },
    }));
  const { host } = await start([
    calls(51),
    [...calls(51), { update: usage(70, 0.02) }],
    [...calls(500), { hang: true }],
  ]);
  const chargesOf = async (limits) => (await host.run(neverPassing(limits, 1))).task;
  expect((await chargesOf({})).charges).toMatchObject({ requests: 1, tokens: 3000, cost_usd: expect.closeTo(0.3) });
  expect((await chargesOf({})).charges).toMatchObject({ tokens: 70, cost_usd: expect.closeTo(0.02) });
  expect(await chargesOf({ cost_usd: 0.45 })).toMatchObject({
    state: 'blocked',
    reason: 'limit',
    usage: { cost_usd: { unknown: 0.45 } },
  });
});

test('a crash in a turn leaves its reservation charged, and a continuation adds to it', async () => {
  const { host } = await start([[{ update: usage(10, 0.01) }, { say: 'working\n' }, { hang: true }], [total(5)]]);
  const { id } = await host.submit(neverPassing({}, 1));
  await host.output(id, /working/);
  await host.killDaemon();
  const { task } = await host.wait(id);
  expect(task).toMatchObject({ reason: 'interrupted', charges: { requests: 1, tokens: 1000, cost_usd: 0.1 } });
  await host.client.mutate('occurrences.continue', { occurrence_id: id });
  expect((await host.wait(id)).task.usage.tokens).toEqual({ reported: 5, estimated: 0, unknown: 1000 });
});

test("a schedule's daily cap is shared by its runs, across a restart, and by no other schedule", async () => {
  const { host, agent } = await start([[]]);
  const add = (name) => {
    const work = ['--agent', 'agent', '--prompt', 'Go.', '--check', 'true', '--cwd', host.workspace()];
    return host.ok('schedules', 'add', '--name', name, '--every', '30d', '--daily-cap', 'cost_usd=0.2', ...work);
  };
  const run = async (name) => (await host.wait((await host.json('schedules', 'run', name)).occurrence.id)).occurrence;
  await add('capped');
  await add('other');
  expect([(await run('capped')).state, (await run('capped')).state]).toEqual(['succeeded', 'succeeded']);
  await host.killDaemon();
  expect(await run('capped')).toMatchObject({ reason: 'limit', message: expect.stringContaining('daily cap') });
  expect(agent.seen('initialize')).toHaveLength(2);
  expect((await run('other')).state).toBe('succeeded');
});

test('the estimate counts the context once for each model call, and a running cost that starts again is added', () => {
  const meter = new UsageMeter();
  meter.sessionCostUsd = 3;
  meter.beginTurn();
  for (const update of [usage(100, 4), usage(120), { sessionUpdate: 'tool_call' }, usage(200, 0.5)]) {
    meter.add(update);
  }
  meter.reportTotal({ totalTokens: -1 });
  expect(meter.usage).toEqual({
    cacheReads: 0,
    tokens: { amount: 320, basis: 'estimated' },
    cost_usd: { amount: 1.5, basis: 'reported' },
  });
});
