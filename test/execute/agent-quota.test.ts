import { expect, test } from 'vitest';
import { scriptedAgent, startHostFor } from '../support/agents.ts';
import { repaired, repairPlan } from '../support/broken-sum.ts';

const refused = (data) => ({ fail: { code: -32603, message: 'Spent', data: { errorKind: 'rate_limit', ...data } } });
const inHours = (hours) => ({ resetsAt: new Date(Date.now() + hours * 3_600_000).toISOString() });
const planFor = (agent, fields) => ({
  ...repairPlan(agent, fields),
  acceptance: [{ key: 'suite', command: 'test -s half && test -s sum.js' }],
  protect: [],
});
const work = [
  { write: 'half', content: '1' },
  { write: 'sum.js', content: repaired },
];
const waits = (host, id) => host.event('occurrence.waiting', ({ occurrence_id }) => occurrence_id === id);

test('a refused turn costs only what was reported, and fails the run unless it has chosen to wait', async () => {
  const used = {
    update: { sessionUpdate: 'usage_update', used: 40, size: 99, cost: { amount: 0.01, currency: 'USD' } },
  };
  const host = await startHostFor({
    idle: scriptedAgent([[refused(inHours(1))]]),
    busy: scriptedAgent([[used, refused()]]),
    silent: scriptedAgent([[{ printError: 'level=ERROR error="rate limit"\n' }, { hang: true }]], {
      idleTimeoutMs: 1000,
    }),
    weekly: scriptedAgent([[refused(inHours(100))]]),
  });
  const [idle, busy, silent, weekly] = await Promise.all([
    ...['idle', 'busy', 'silent'].map((agent) => host.run(planFor(agent))),
    host.run(planFor('weekly', { on_quota: 'wait' })),
  ]);

  for (const { occurrence } of [idle, busy, silent, weekly]) {
    expect(occurrence).toMatchObject({ state: 'failed', reason: 'agent_quota' });
  }
  expect(idle.task.charges).toMatchObject({ requests: 0, tokens: 0, cost_usd: 0 });
  expect(busy.task.charges).toMatchObject({ requests: 1, tokens: 40, cost_usd: expect.closeTo(0.01, 6) });
  expect(weekly.occurrence.message).toMatch(/A wait of 4d.* would pass the 1d that a step may wait/);
});

test('a wait holds no slot, spares the other runs of its route, outlasts a restart, and ends at a word', async () => {
  const reset = inHours(3);
  const agent = scriptedAgent([[work[0], refused(reset)], [work[1]], work]);
  const host = await startHostFor({ agent }, { concurrency: 1 });
  const plan = planFor('agent', { on_quota: 'wait' });
  const first = await host.submit(plan, undefined, { compact: true });
  await waits(host, first.id);
  const second = await host.submit(plan);
  await waits(host, second.id);
  expect((await host.run({ steps: [{ command: 'true' }] })).occurrence.state).toBe('succeeded');
  await host.killDaemon();

  for (const { id } of [first, second]) {
    const { occurrence } = await host.ok('status', id);
    expect(occurrence).toMatchObject({ state: 'waiting', reason: 'quota', wake_at: Date.parse(reset.resetsAt) });
  }
  expect(agent.seen('initialize')).toHaveLength(1);
  expect((await host.ok('inbox', 'list')).items.filter((item) => item.needs_action)).toEqual([]);

  expect((await host.ok('continue', first.id)).occurrence.state).toBe('succeeded');
  const [before, after] = agent.seen('session/prompt');
  expect(after.params.sessionId).toBe(before.params.sessionId);
  expect(after.pid).not.toBe(before.pid);
  // The turn that went through has shown that the quota is back.
  expect((await host.wait(second.id)).occurrence.state).toBe('succeeded');
});

test('with no reset time a run backs off, and goes on by itself or gives up at the bound', async () => {
  const host = await startHostFor({
    brief: scriptedAgent([[refused()], [refused()], work], { quotaDelayMs: 20 }),
    lasting: scriptedAgent([[refused()]], { quotaDelayMs: 200, quotaWaitMs: 500 }),
  });
  const fields = { on_quota: 'wait', limits: { requests: 1 } };
  const [brief, lasting] = await Promise.all(['brief', 'lasting'].map((agent) => host.run(planFor(agent, fields))));

  expect(brief.occurrence.state).toBe('succeeded');
  expect(await host.output(brief.occurrence.id)).toMatch(/goes on after 20ms.*goes on after 40ms/s);
  expect(lasting.occurrence).toMatchObject({ state: 'failed', reason: 'agent_quota' });
  expect(lasting.task.attempts).toHaveLength(2);
});
