import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { installed, startOfflineHost } from '../rigs/agents/offline-host.ts';
import { brokenSum, repaired, repairPlan } from '../support/broken-sum.ts';
import { writeTree } from '../support/files.ts';
import { needs } from '../support/needs.ts';

const patch = `*** Begin Patch\n*** Update File: sum.js\n@@\n-${brokenSum['sum.js']}+${repaired}*** End Patch\n`;
const escalated = { sandbox_permissions: 'require_escalated', justification: 'It writes a file.' };

async function addClaude(host, url, key = 'dummy-key') {
  await host.ok('secrets', 'set', 'ANTHROPIC_API_KEY', { input: key });
  const variables = [`ANTHROPIC_BASE_URL=${url}`, 'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1'];
  await host.ok('agents', 'add', 'claude', '--secret=ANTHROPIC_API_KEY', ...variables.map((set) => `--env=${set}`));
}

async function addCodex(host, url) {
  writeTree(host.env.HOME, { '.codex/config.toml': `model = "scripted"\nopenai_base_url = "${url}/v1"\n` });
  await host.ok('secrets', 'set', 'OPENAI_API_KEY', { input: 'dummy-key' });
  await host.ok('agents', 'add', 'codex', '--secret=OPENAI_API_KEY');
}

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

test('Codex repairs a test through a real approval, and carries its conversation into the next step', async (context) => {
  const { host, url, requests } = await startOfflineHost(context, [
    { name: 'exec_command', input: { cmd: `apply_patch <<'EOF'\n${patch}EOF\n` } },
    { name: 'exec_command', input: { cmd: 'touch approved.txt', ...escalated } },
  ]);
  await addCodex(host, url);
  const plan = repairPlan('codex');
  const source = host.workspace(brokenSum);
  const id = await submit(host, { ...plan, steps: [...plan.steps, { instruction: 'Look it over.' }] }, source);

  await host.output(id, /waiting for leave/);
  const { data } = await host.event('approval.requested');
  expect(data.summary).toBe('execute: touch approved.txt');
  await host.ok('approvals', 'approve', data.approval_id);

  const task = await expectRepair(host, id, source, ['approved.txt', 'sum.js']);
  expect(task.usage.tokens.estimated).toBeGreaterThan(0);
  expect(task.usage.cost_usd).toEqual({ reported: 0, estimated: 0, unknown: 1 });
  expect(requests().at(-1)).toContain('Look it over.');
  expect(requests().at(-1)).toContain('touch approved.txt');
});

test('Claude repairs a test inside the sandbox, and runs the check in a terminal without asking', async (context) => {
  needs(context, 'bwrap');
  const readable = [installed, dirname(dirname(process.execPath))];
  const calls = [
    { name: 'mcp__acp__Write', input: { file_path: 'sum.js', content: repaired } },
    { name: 'mcp__acp__Bash', input: { command: 'node test/sum.js', timeout: 60_000 } },
  ];
  const executors = { sandbox: { engine: 'bubblewrap', network: true, readable } };
  const { host, url } = await startOfflineHost(context, calls, { executors });
  await addClaude(host, url);
  const source = host.workspace(brokenSum);
  const id = await submit(host, repairPlan('claude', { executor: 'sandbox' }), source);

  const task = await expectRepair(host, id, source, ['sum.js']);
  expect(await host.output(id)).toContain('[agent] $ node test/sum.js');
  expect(task.usage.tokens).toEqual({ reported: 0, estimated: 0, unknown: 50_000 });
  // Claude keeps its state in the home directory, which the sandbox hid.
  expect(() => readFileSync(join(host.env.HOME, '.claude.json'))).toThrow('ENOENT');
});

test('Claude drops its turn when a command is denied, and is sent on to finish the work', async (context) => {
  const calls = [
    { name: 'mcp__acp__Bash', input: { command: 'touch denied.txt', timeout: 60_000 } },
    { name: 'mcp__acp__Write', input: { file_path: 'sum.js', content: repaired } },
  ];
  const { host, url } = await startOfflineHost(context, calls, { policies: { default: { otherwise: 'deny' } } });
  await addClaude(host, url);
  const source = host.workspace(brokenSum);
  const id = await submit(host, repairPlan('claude', { acceptance: [{ key: 'suite', command: 'true' }] }), source);
  expect((await expectRepair(host, id, source, ['sum.js'])).charges.requests).toBe(2);
});

test('Claude with a key that is no longer accepted fails as agent_login', async (context) => {
  const { host, url } = await startOfflineHost(context, []);
  await addClaude(host, url, 'expired-key');
  const { occurrence } = await host.wait(await submit(host, repairPlan('claude')));
  expect(occurrence, occurrence.message).toMatchObject({ state: 'failed', reason: 'agent_login' });
});
