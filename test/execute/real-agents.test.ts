import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addRoute, startOfflineHost } from '../rigs/agents/offline-host.ts';
import { brokenSum, repaired, repairPlan } from '../support/broken-sum.ts';
import { needs } from '../support/needs.ts';

const patch = `*** Begin Patch\n*** Update File: sum.js\n@@\n-${brokenSum['sum.js']}+${repaired}*** End Patch\n`;
const escalated = { sandbox_permissions: 'require_escalated', justification: 'It writes a file.' };
const twoHours = 7_200_000;

async function submit(host, plan, source = host.workspace(brokenSum)) {
  return (await host.ok('run', host.file(plan), '--cwd', source, '--detach')).occurrence.id;
}

async function expectRepair(host, id, source, changed) {
  const { occurrence, task } = await host.wait(id);
  expect(occurrence.state, `${occurrence.message}\n${await host.output(id)}`).toBe('succeeded');
  expect(occurrence.result.changes.map(({ path }) => path)).toEqual(changed);
  expect((await host.sal('diff', id)).stdout).toContain(`+${repaired}`);
  expect(readFileSync(join(source, 'sum.js'), 'utf8')).toBe(brokenSum['sum.js']);
  return task;
}

async function expectFault({ host, script }, agent, kind, reason) {
  script({ fault: { kind } });
  const { occurrence, task } = await host.wait(await submit(host, repairPlan(agent)));
  expect(occurrence, occurrence.message).toMatchObject({ state: 'failed', reason });
  return task;
}

/** Returns how long after the provider's reset time the run would go on. */
async function waitForAllowance({ host, script }, agent) {
  const resetsAt = Date.now() + twoHours;
  script({ fault: { kind: 'allowance', resetsAt } });
  const id = await submit(host, repairPlan(agent, { on_quota: 'wait' }));
  await host.output(id, /The run goes on after/);
  return (await host.ok('status', id)).occurrence.wake_at - resetsAt;
}

test('Codex repairs a test through a real approval, and carries its conversation into the next step', async (context) => {
  const rig = await startOfflineHost(context, [
    { name: 'exec_command', input: { cmd: `apply_patch <<'EOF'\n${patch}EOF\n` } },
    { name: 'exec_command', input: { cmd: 'touch approved.txt && expr 6 \\* 1234', ...escalated } },
  ]);
  const { host, requests } = rig;
  rig.script({ cached: 7000 });
  expect((await addRoute.codex(rig)).warnings).toEqual([]);
  const plan = repairPlan('codex');
  const source = host.workspace(brokenSum);
  const id = await submit(host, { ...plan, steps: [...plan.steps, { instruction: 'Look it over.' }] }, source);

  await host.output(id, /waiting for leave/);
  const { data } = await host.event('approval.requested');
  expect(data.summary).toMatch(/^execute: touch approved.txt/);
  await host.ok('approvals', 'approve', data.approval_id);

  const task = await expectRepair(host, id, source, ['approved.txt', 'sum.js']);
  expect(task.usage).toEqual({
    tokens: { reported: 4 * 1050, estimated: 0, unknown: 0 },
    cache_reads: 4 * 7000,
    cost_usd: { reported: 0, estimated: 0, unknown: 1 },
    models: ['scripted'],
  });
  expect(task.answer).toBe('Done.');
  expect(requests().at(-1)).toContain('Look it over.');
  expect(requests().at(-1)).toContain('touch approved.txt');
  expect((await host.sal('logs', id, '--raw')).stdout).toContain('7404');
});

test("Codex's refusals are told apart, though it ends most of those turns as if all were well", async (context) => {
  const rig = await startOfflineHost(context, []);
  await addRoute.codex(rig);

  expect((await expectFault(rig, 'codex', 'rate', 'agent_quota')).charges).toMatchObject({ tokens: 0, cost_usd: 0 });
  await expectFault(rig, 'codex', 'drop', 'agent_error');
  await expectFault(rig, 'codex', 'login', 'agent_login');
  await rig.host.ok('agents', 'add', 'other', '--preset=codex', '--secret=OPENAI_API_KEY');
  expect(Math.abs((await waitForAllowance(rig, 'other')) - 30_000)).toBeLessThanOrEqual(31_000);
});

test('Claude repairs a test in the sandbox on a chosen model, goes on after a denial, and leaves a short transcript', async (context) => {
  needs(context, 'bwrap');
  const rig = await startOfflineHost(context, [
    { name: 'Bash', input: { command: 'touch denied.txt' } },
    { name: 'Read', input: { file_path: 'sum.js' } },
    { name: 'Write', input: { file_path: 'sum.js', content: repaired } },
    { name: 'Bash', input: { command: 'node test/sum.js' } },
  ]);
  const { host, requests, readable } = rig;
  rig.script({ cached: 900_000 });
  await host.ok(
    'config',
    'set',
    'executors.sandbox',
    JSON.stringify({ engine: 'bubblewrap', network: true, readable }),
  );
  await host.ok('config', 'set', 'policies.default', JSON.stringify({ otherwise: 'deny' }));
  expect((await addRoute.claude(rig)).warnings).toEqual([]);
  const source = host.workspace(brokenSum);
  const id = await submit(host, repairPlan('claude', { executor: 'sandbox', model: 'sonnet' }), source);

  const { usage } = await expectRepair(host, id, source, ['sum.js']);
  expect(usage.models).toEqual([JSON.parse(requests().at(-1)).model]);
  expect(usage.models[0]).toContain('sonnet');
  expect(usage.cache_reads).toBeGreaterThan(2_000_000);
  expect(usage.tokens.reported).toBeLessThan(10_000);
  expect(usage.cost_usd.reported).toBeGreaterThan(0);
  const transcript = await host.output(id);
  expect(transcript.match(/^\[agent\].*/gm)).toEqual([
    '[agent] execute: touch denied.txt (failed)',
    '[agent] read: Read sum.js (completed)',
    '[agent] edit: Write sum.js (completed)',
    '[agent] execute: node test/sum.js (completed)',
  ]);
  expect(transcript).not.toContain('[session/create]');
  expect((await host.sal('logs', id, '--raw')).stdout).toContain('[session/create]');
  // Claude keeps its state in the home directory, which the sandbox hid.
  expect(() => readFileSync(join(host.env.HOME, '.claude.json'))).toThrow('ENOENT');
});

test("Claude's models are listed, and its refusals told apart", async (context) => {
  const rig = await startOfflineHost(context, []);
  const { host } = rig;
  await addRoute.claude(rig);
  expect((await rig.inside('agents', 'test', 'claude')).stdout).toMatch(
    /answered: Done\..*^\* default$.*^ {2}haiku$/ms,
  );

  await expectFault(rig, 'claude', 'login', 'agent_login');
  await expectFault(rig, 'claude', 'drop', 'agent_error');
  // Only a subscription has an allowance.
  await host.ok('secrets', 'set', 'CLAUDE_CODE_OAUTH_TOKEN', { input: 'dummy-key' });
  await host.ok('config', 'set', 'agents.claude.secrets', '["CLAUDE_CODE_OAUTH_TOKEN"]');
  expect(Math.abs(await waitForAllowance(rig, 'claude'))).toBeLessThanOrEqual(1000);
});

test('a route that was saved for the superseded Claude adapter still works, and is told of its successor', async (context) => {
  const rig = await startOfflineHost(context, [
    { name: 'mcp__acp__Write', input: { file_path: 'sum.js', content: repaired } },
    { name: 'mcp__acp__Bash', input: { command: 'node test/sum.js', timeout: 60_000 } },
  ]);
  const { host } = rig;
  const { warnings } = await addRoute.claude(rig, '--mode=default', '--', 'claude-code-acp');
  expect(warnings).toEqual([expect.stringContaining('@agentclientprotocol/claude-agent-acp has superseded')]);
  const source = host.workspace(brokenSum);

  const task = await expectRepair(host, await submit(host, repairPlan('claude'), source), source, ['sum.js']);
  expect(task.usage.tokens).toEqual({ reported: 0, estimated: 0, unknown: 50_000 });
});

test('opencode repairs a test, and its refusals are told apart', async (context) => {
  const rig = await startOfflineHost(context, [{ name: 'write', input: { filePath: 'sum.js', content: repaired } }]);
  const { host } = rig;
  await addRoute.opencode(rig);
  const source = host.workspace(brokenSum);
  const id = await submit(host, repairPlan('opencode', { model: 'anthropic/claude-haiku-4-5' }), source);

  expect((await expectRepair(host, id, source, ['sum.js'])).usage.models).toEqual(['anthropic/claude-haiku-4-5']);
  await expectFault(rig, 'opencode', 'login', 'agent_login');
  await expectFault(rig, 'opencode', 'rate', 'agent_quota');

  // It tries again by itself after a dropped stream.
  rig.script({ fault: { kind: 'drop' } });
  const dropped = await submit(host, repairPlan('opencode'), source);
  await host.output(dropped, /stream error.*small=false/, { raw: true });
  rig.script({ fault: null });
  await expectRepair(host, dropped, source, ['sum.js']);
});
