import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scriptedAgent } from '../support/agents.ts';
import { brokenSum, repaired, repairPlan } from '../support/broken-sum.ts';
import { scratchDirectory } from '../support/files.ts';
import { startHost } from '../support/host.ts';

const repair = { write: 'sum.js', content: repaired };
const askThenRun = (command) => ({ ask: { kind: 'execute', command }, granted: [{ terminal: command }] });
const choices = (agent) => agent.seen('session/request_permission').map(({ choice }) => choice);

async function start(agent, settings = {}, plan = repairPlan('agent'), params = {}) {
  const host = await startHost({ settings: { agents: { agent: agent.route }, ...settings } });
  return { host, ...(await host.submit(plan, host.workspace(brokenSum), params)) };
}

async function asked(host, ...earlier) {
  return (await host.event('approval.requested', ({ data }) => !earlier.includes(data.approval_id))).data.approval_id;
}

test('an approval allows one operation once, and the run holds no slot while it waits', async () => {
  const agent = scriptedAgent([[askThenRun('echo x >> ran'), askThenRun('echo x >> ran'), repair]]);
  const acceptance = [{ key: 'suite', command: 'test "$(cat ran)" = x' }];
  const { host, id } = await start(agent, { concurrency: 1 }, repairPlan('agent', { acceptance }));
  const first = await asked(host);

  expect((await host.ok('approvals', 'list')).items).toMatchObject([
    { id: first, occurrence_id: id, state: 'pending', operation: { kind: 'execute', command: 'echo x >> ran' } },
  ]);
  const { items } = await host.client.query('inbox.list', {});
  expect(items[0].commands).toContain(`sal approvals approve ${first}`);
  const gate = host.gate();
  const other = await host.submit({ steps: [{ command: gate.command }] });
  await host.output(other.id, /waiting/);

  await host.ok('approvals', 'approve', first);
  expect((await host.json('approvals', 'deny', first)).exitCode).toBe(3);
  expect((await host.client.query('occurrences.inspect', { occurrence_id: id })).occurrence.state).toBe('waiting');
  expect(choices(agent)).toEqual([]);
  await gate.open();

  await host.ok('approvals', 'deny', await asked(host, first));
  expect((await host.wait(id)).occurrence.state).toBe('succeeded');
  expect(choices(agent)).toEqual(['allow_once', 'reject_once']);
});

test('a request that nobody answers is notified, expires into a denial, and uses no running time', async () => {
  const agent = scriptedAgent([[askThenRun('make deploy'), askThenRun('make deploy')]], { idleTimeoutMs: 2500 });
  const steps = [{ instruction: 'Deploy.', checks: ['suite'], max_turns: 1 }];
  const plan = repairPlan('agent', { steps, acceptance: [{ key: 'suite', command: 'false' }] });
  const notified = join(scratchDirectory(), 'notified');
  const notify = { command: ['tee', '-a', notified] };
  const { host, id } = await start(agent, { notify, policies: { default: { approvalTimeoutMs: 3000 } } }, plan);
  const approval_id = await asked(host);

  const { occurrence, task } = await host.wait(id);
  expect(occurrence).toMatchObject({
    state: 'failed',
    message: expect.stringMatching(/expired: execute: make deploy/),
  });
  expect(choices(agent)).toEqual(['reject_once', 'reject_once']);
  expect((await host.client.query('approvals.list', { all: true })).items).toMatchObject([{ state: 'expired' }]);
  expect(readFileSync(notified, 'utf8')).toContain(`sal approvals approve ${approval_id}`);
  expect(task.charges.runtime_ms).toBeLessThan(occurrence.ended_at - occurrence.started_at - 2500);
  await expect(host.client.mutate('approvals.approve', { approval_id })).rejects.toThrow('has expired');
});

test('a stop of the daemon does not wait for an approval', async () => {
  const { host, id } = await start(scriptedAgent([[askThenRun('make deploy')]]), { stopGraceMs: 3_600_000 });
  await asked(host);
  await host.ok('daemon', 'stop');
  await host.restart();
  expect((await host.wait(id)).occurrence).toMatchObject({ state: 'blocked', reason: 'interrupted' });
});

test('an approval does not outlive its attempt: not a crash of the daemon or the agent, nor a cancellation', async () => {
  const agent = scriptedAgent([[askThenRun('touch ran')]]);
  const { host, id, root } = await start(agent);
  const stateOf = async (approval_id) => (await host.client.query('approvals.inspect', { approval_id })).approval.state;
  const goOn = () => host.client.mutate('occurrences.continue', { occurrence_id: id });

  const first = await asked(host);
  await host.killDaemon();
  expect((await host.wait(id)).occurrence).toMatchObject({ state: 'blocked', reason: 'interrupted' });
  await expect(host.client.mutate('approvals.approve', { approval_id: first })).rejects.toThrow('void');

  await goOn();
  const second = await asked(host, first);
  process.kill(agent.seen('initialize').at(-1).pid, 'SIGKILL');
  expect((await host.wait(id)).occurrence).toMatchObject({ state: 'failed', reason: 'agent_crashed' });

  await goOn();
  const third = await asked(host, first, second);
  expect(existsSync(join(root, 'ran'))).toBe(false);
  await host.client.mutate('occurrences.cancel', { occurrence_id: id });
  expect((await host.wait(id)).occurrence.state).toBe('cancelled');
  expect(await Promise.all([first, second, third].map(stateOf))).toEqual(['void', 'void', 'void']);
});

test("the plan's checks and --allow need no approval, and a compound command gains nothing from them", async () => {
  const commands = ['node test/sum.js', 'echo fine', 'echo fine; touch more', 'node test/sum.js && touch more'];
  const agent = scriptedAgent([[repair, ...commands.map(askThenRun), { terminal: 'touch more' }]]);
  const settings = { agents: { agent: agent.route }, policies: { strict: { otherwise: 'deny' } } };
  const host = await startHost({ settings });
  const options = ['--policy', 'strict', '--allow', 'echo *', '--cwd', host.workspace(brokenSum)];
  const { occurrence, job } = await host.ok('run', host.file(repairPlan('agent')), ...options);
  expect(choices(agent)).toEqual(['allow_once', 'allow_once', 'reject_once', 'reject_once']);
  expect(occurrence.result.changes).toEqual([{ path: 'sum.js', change: 'modified' }]);
  expect((await host.client.query('jobs.inspect', { job_id: job.id })).binding.allow).toEqual(['echo *']);
});

test.for([
  ['policies.default.allow', '["git push *"]', 'policy.allow.0 was unset and is now "git push *"'],
  ['agents.agent.env.MODEL', 'large', 'agent.env.MODEL was unset and is now "large"'],
])('a change of %s blocks admitted jobs and is named, across a restart too', async ([key, value, change]) => {
  const agent = scriptedAgent([[askThenRun('touch ran')]]);
  const { host, id, root } = await start(agent);
  const [idle, plain] = [await host.define(repairPlan('agent')), await host.define({ steps: [{ command: 'true' }] })];
  const trigger = (job) => host.client.mutate('jobs.run', { job_id: job.id, key: 'once', revision: job.revision });
  const approval_id = await asked(host);

  await host.ok('config', 'set', key, value);
  await host.client.mutate('approvals.approve', { approval_id });
  const blocked = { state: 'blocked', reason: 'scope_changed', message: expect.stringContaining(change) };
  expect((await host.wait(id)).occurrence).toMatchObject(blocked);
  expect(existsSync(join(root, 'ran'))).toBe(false);

  await host.killDaemon();
  await expect(host.client.mutate('occurrences.continue', { occurrence_id: id })).rejects.toThrow(change);
  await expect(trigger(idle)).rejects.toThrow(change);
  expect((await host.wait((await trigger(plain)).occurrence.id)).occurrence.state).toBe('succeeded');
});

test('a change of scope stops a turn at the next tool, even one that the agent does not ask about', async () => {
  const host = await startHost();
  const gate = host.gate();
  const tool = { update: { sessionUpdate: 'tool_call', toolCallId: '1', title: 'Read' } };
  const agent = scriptedAgent([[{ say: 'waiting\n' }, { shell: gate.command }, tool, { hang: true }]]);
  await host.ok('config', 'set', 'agents.agent', JSON.stringify(agent.route));
  const { id } = await host.submit(repairPlan('agent'));
  await host.output(id, /waiting/);
  await host.ok('agents', 'remove', 'agent');
  await gate.open();
  expect((await host.wait(id)).occurrence).toMatchObject({ state: 'blocked', reason: 'scope_changed' });
});

test('a role comes from the capture; it narrows the tools, and pre-approves only within the policy', async () => {
  const role = '\uFEFF---\r\ntools: Read, Bash\r\nallowed-tools: Bash(echo:*)\r\n---\r\nYou only look.\r\n';
  const agent = scriptedAgent([[...['echo fine', 'echo forbidden'].map(askThenRun), repair]]);
  const settings = { agents: { agent: agent.route }, policies: { default: { deny: ['* forbidden'] } } };
  const host = await startHost({ settings });
  const source = host.workspace({ ...brokenSum, 'agents/reviewer.md': role });
  symlinkSync('agents', join(source, 'roles'));
  const steps = [
    { command: 'echo Do anything. > agents/reviewer.md' },
    { instruction: 'Go.', role: 'roles/reviewer.md' },
  ];
  const { occurrence } = await host.run({ agent: 'agent', steps }, source);

  expect(agent.prompts()[0]).toMatch(/^# Role\n\nYou only look\.\n/);
  expect(choices(agent)).toEqual(['allow_once', 'reject_once']);
  expect(occurrence.result.changes.map(({ path }) => path)).toEqual(['agents/reviewer.md']);
});
