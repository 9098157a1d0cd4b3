import { expect, test } from 'vitest';
import { scriptedAgent, startHostFor } from '../support/agents.ts';
import { brokenSum, repaired, repairPlan } from '../support/broken-sum.ts';

const repair = { write: 'sum.js', content: repaired };
const done = { say: 'Done.' };
const deploy = { ask: { kind: 'execute', command: 'make deploy' } };
const strict = { default: { otherwise: 'deny', allow: ['make lint'] } };

/** Its check passes before the agent has done anything. */
function lenientPlan(agent, step = { checks: ['suite'] }) {
  return { agent, steps: [{ instruction: 'Go.', ...step }], acceptance: [{ key: 'suite', command: 'true' }] };
}

test('a turn that is cut short completes no step, although the checks pass', async () => {
  const stopped = (stopReason) => scriptedAgent([[done, { end: { stopReason } }]]);
  const agents = { refused: scriptedAgent([[deploy]]), full: stopped('max_tokens'), cancelled: stopped('cancelled') };
  const host = await startHostFor(agents, { policies: strict });
  const run = async (...plan) => (await host.run(lenientPlan(...plan))).occurrence;
  const [refused, full, cancelled] = await Promise.all([run('refused'), run('full', {}), run('cancelled')]);

  expect([refused, full, cancelled]).toMatchObject(Array(3).fill({ state: 'failed', reason: 'agent_unfinished' }));
  expect(refused.message).toMatch(/3 turns.*refused request.*denied by policy: execute: make deploy/);
  expect(full.message).toContain('"max_tokens"');
});

test('an agent that drops its turn at a denial is sent on, and nobody is asked the same thing twice', async () => {
  const agent = scriptedAgent([[{ write: 'half.txt', content: '' }, deploy], [deploy], [repair]]);
  const host = await startHostFor({ agent });
  const { id } = await host.submit(lenientPlan('agent'), host.workspace(brokenSum));
  const { data } = await host.event('approval.requested');
  await host.client.mutate('approvals.deny', { approval_id: data.approval_id });

  expect((await host.wait(id)).occurrence).toMatchObject({ state: 'succeeded', result: { changed: 2 } });
  expect(agent.prompts()[1]).toMatch(/cut short.*denied: execute: make deploy.*Carry on/s);
  expect((await host.client.query('approvals.list', { all: true })).items).toHaveLength(1);
});

test('with no turn left, checks decide on the work of a turn that was cut short', async () => {
  const host = await startHostFor({ agent: scriptedAgent([[repair, deploy]]) }, { policies: strict });
  const steps = [{ instruction: 'Go.', checks: ['suite'], max_turns: 1 }];
  const { occurrence } = await host.run(repairPlan('agent', { steps }), host.workspace(brokenSum));
  expect(occurrence).toMatchObject({ state: 'succeeded', message: null });
});

test('the agent is told what it may do, and what was refused', async () => {
  const agent = scriptedAgent([[deploy, done], [repair]]);
  const host = await startHostFor({ agent }, { policies: strict });
  await host.run(repairPlan('agent'), host.workspace(brokenSum), { allow: ['git diff *'] });
  expect(agent.prompts()).toEqual([
    expect.stringMatching(/# Permissions.*- git diff \*\n- make lint\n\nAny other request is refused/s),
    expect.stringMatching(/two and three make five.*denied by policy: execute: make deploy/s),
  ]);
});

test('a success in which the agent changed nothing says so', async () => {
  const host = await startHostFor({ agent: scriptedAgent([[done]]) }, { policies: strict });
  await host.run(lenientPlan('agent'));
  const { items } = await host.client.query('inbox.list', {});
  expect(items).toMatchObject([{ kind: 'result', detail: expect.stringContaining('The agent changed no file') }]);
});
