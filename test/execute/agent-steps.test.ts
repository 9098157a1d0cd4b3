import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { identityOf } from '../../dist/executors/process-table.js';
import { scriptedAgent, startHostFor } from '../support/agents.ts';
import { brokenSum, repaired, repairPlan } from '../support/broken-sum.ts';
import { writeTree } from '../support/files.ts';
import { createHost } from '../support/host.ts';

const repair = { write: 'sum.js', content: repaired };
const done = { say: 'Done.' };
const anything = { allow: ['*'] };

test('the one-line form gives a failing check back to the agent, and streams what it does', async () => {
  const agent = scriptedAgent([
    [{ say: 'Looks fine.' }],
    [{ ask: { kind: 'edit', path: 'sum.js' }, granted: [repair] }],
  ]);
  const host = createHost();
  const source = host.workspace(brokenSum);
  await host.ok('agents', 'add', 'fake', '--', ...agent.route.command);
  const line = ['--agent', 'fake', '--prompt', '/fix $(it)', '--check', 'node test/sum.js'];
  const { stdout, stderr, exitCode } = await host.sal('run', ...line, { cwd: source });

  expect(exitCode, stderr).toBe(0);
  expect(stdout).toMatch(/Looks fine\.\n.*check check-1.*turn 2 of at most 3\n\[agent] edit: /s);
  expect(agent.prompts()).toEqual([
    expect.stringMatching(/^# Step 1 of 1: run\n\n\/fix \$\(it\)\n/),
    expect.stringMatching(/Its command is: node test\/sum\.js\n.*two and three make five/s),
  ]);
  expect(readFileSync(join(source, 'sum.js'), 'utf8')).toBe(brokenSum['sum.js']);
  expect(identityOf(agent.seen('initialize')[0].pid)).toBeNull();
});

test('an agent that says "done" and does nothing fails, until an added instruction puts it right', async () => {
  const agent = scriptedAgent([[done], [done], [done], [repair]]);
  const host = await startHostFor({ agent });
  const { occurrence, task } = await host.run(repairPlan('agent'), host.workspace(brokenSum));
  expect(occurrence).toMatchObject({
    state: 'failed',
    reason: 'check_failed',
    message: expect.stringMatching(/3 turns/),
  });
  expect(agent.prompts()[0]).toMatch(/Repair addition.*Keep the public API.*Make the failing test pass/s);

  await host.ok('tasks', 'continue', task.id, '--revision', task.revision, '--text', 'Use a plus sign.');
  const after = await host.wait(occurrence.id);
  expect(after.occurrence.state).toBe('succeeded');
  expect(after.task.charges.requests).toBe(4);
  expect(agent.prompts()[3]).toMatch(/Check "suite" exited with 1.*Use a plus sign/s);
});

test('an agent that edits a protected test fails, although the check then passes', async () => {
  const host = await startHostFor({ agent: scriptedAgent([[{ write: 'test/sum.js', content: '' }, done]]) });
  const { occurrence, task } = await host.run(repairPlan('agent'), host.workspace(brokenSum));
  expect(task.receipts.at(-1).passed).toBe(true);
  expect(occurrence).toMatchObject({ state: 'failed', reason: 'protected_changed' });
});

test('with no acceptance check the run waits for review, where text reopens the agent step and no other', async () => {
  const agent = scriptedAgent([[done], [repair]]);
  const host = await startHostFor({ agent });
  const build = host.witness();
  const steps = [{ instruction: 'Tidy up.' }, { command: build.command }];
  const { occurrence, task } = await host.run({ agent: 'agent', steps }, host.workspace(brokenSum));
  expect(occurrence).toMatchObject({ state: 'waiting', reason: 'review', resolved_at: null });
  await host.killDaemon();
  expect((await host.client.query('inbox.list', {})).items).toMatchObject([{ kind: 'waiting', needs_action: true }]);

  const again = await host.json('continue', occurrence.id, '--text', 'Fix the sum too.');
  expect(again).toMatchObject({ exitCode: 1, occurrence: { reason: 'review', result: { changed: 1 } } });
  expect(build.count()).toBe(1);
  const finished = await host.ok('tasks', 'finish', task.id, '--exception-reason', 'reviewed');
  expect(finished.occurrence.state).toBe('succeeded_with_exception');
});

test('each way in which an agent goes wrong has its own reason, and leaves no process', async () => {
  const cases = {
    crashes: [scriptedAgent([[{ printError: 'out of memory\n' }, { exit: 3 }]]), 'agent_crashed', /3.*out of memory/],
    hangs: [scriptedAgent([[{ hang: true }]], { idleTimeoutMs: 300 }), 'agent_hung', /silent/],
    mute: [{ route: { command: ['sleep', '600'], startTimeoutMs: 300 } }, 'agent_hung', /silent/],
    babbles: [{ route: { command: ['yes'] } }, 'agent_protocol', /not ACP/],
    stutters: [scriptedAgent([[{ print: '{"jsonrpc":\n' }, { exit: 0 }]]), 'agent_protocol', /not ACP/],
    expired: [scriptedAgent([[{ fail: { code: -32000, message: 'Expired' } }]]), 'agent_login', /needs a login/],
    keyless: [{ route: { command: ['sh', '-c', 'echo Not logged in >&2; exit 1'] } }, 'agent_login', /Not logged/],
    errs: [scriptedAgent([[{ fail: { message: 'Overloaded' } }]]), 'agent_error', /Overloaded/],
    refuses: [scriptedAgent([[{ end: { stopReason: 'refusal' } }]]), 'agent_refused', /refused/],
    nodeless: [{ route: { command: ['env', 'no-such-node'] } }, 'agent_not_started', /no-such-node/],
    absent: [{ route: { command: ['no-such-agent'] } }, 'agent_not_started', /not found on the PATH/],
  };
  const host = await startHostFor(Object.fromEntries(Object.entries(cases).map(([name, [agent]]) => [name, agent])));
  const source = host.workspace();
  const judged = Object.entries(cases).map(async ([name, [agent, reason, message]]) => {
    const { occurrence } = await host.run(repairPlan(name), source);
    expect(occurrence, name).toMatchObject({ state: 'failed', reason, message: expect.stringMatching(message) });
    expect(
      agent.seen?.('initialize').some(({ pid }) => identityOf(pid) !== null),
      name,
    ).toBeFalsy();
  });
  await Promise.all(judged);
});

test('a banner is tolerated, and a cancellation or a timeout ends the agent', async () => {
  const agent = scriptedAgent([[{ say: 'thinking\n' }, { hang: true }]], { start: [{ print: 'Welcome!\n' }] });
  const host = await startHostFor({ agent });
  const { id } = await host.submit(repairPlan('agent'));
  await host.output(id, /thinking/);
  expect((await host.ok('cancel', id)).occurrence.resolved_at).not.toBeNull();
  expect(identityOf(agent.seen('initialize')[0].pid)).toBeNull();
  expect((await host.sal('logs', id, '--raw')).stdout).toContain('not ACP: Welcome!');

  const { occurrence } = await host.run({ agent: 'agent', steps: [{ instruction: 'Think.', timeout_ms: 300 }] });
  expect(occurrence).toMatchObject({ state: 'failed', reason: 'timeout' });
});

test('files and terminals are served inside the root only, whatever the policy allows', async () => {
  const host = createHost();
  const outside = writeTree(host.path('outside'), { 'private.txt': 'private' });
  const source = host.workspace({ 'lines.txt': 'one\ntwo\nthree\n' });
  symlinkSync(outside, join(source, 'link'));
  symlinkSync(join(outside, 'new.txt'), join(source, 'dangling'));
  const agent = scriptedAgent([
    [
      { shell: 'mkfifo pipe' },
      ...[join(outside, 'private.txt'), 'link/private.txt', '../../config.json', 'pipe'].map((read) => ({ read })),
      ...['link/new.txt', 'dangling', '../new.txt'].map((write) => ({ write, content: 'x' })),
      { terminal: 'touch new.txt', cwd: outside },
      { read: 'lines.txt', line: 2, limit: 1 },
      { write: 'new/deep/é.txt', content: 'é' },
    ],
  ]);
  const settings = { agents: { agent: agent.route }, policies: { default: { otherwise: 'allow' } } };
  writeTree(host.state, { 'config.json': JSON.stringify(settings) });
  await host.ok('daemon', 'start');
  const { occurrence } = await host.run({ agent: 'agent', steps: [{ instruction: 'Look around.' }] }, source);

  const reads = agent.seen('fs/read_text_file').map(({ result }) => result?.content);
  expect(reads).toEqual([undefined, undefined, undefined, undefined, 'two\n']);
  expect(agent.seen('fs/write_text_file').map(({ error }) => !error)).toEqual([false, false, false, true]);
  expect(agent.seen('terminal/create')[0].error).toMatch(/outside/);
  expect(existsSync(join(outside, 'new.txt'))).toBe(false);
  expect(occurrence.result.changes).toContainEqual({ path: 'new/deep/é.txt', change: 'added' });
});

test("terminals keep to the task's concurrency, bound their output, and end with the turn", async () => {
  const alone = { terminal: 'mkdir lock && sleep 0.1 && rmdir lock' };
  const agent = scriptedAgent([
    [
      { together: [alone, alone, alone] },
      { terminal: 'printf', args: ['%s', 'ééé $HOME'], outputByteLimit: 9 },
      { terminal: 'echo $SAL_STEP_KEY $A', env: ['A', 'SAL_STEP_KEY'].map((name) => ({ name, value: 'set' })) },
      { terminal: 'echo $$ > pid; exec sleep 600', background: true },
      { shell: 'until test -s pid; do sleep 0.05; done' },
    ],
  ]);
  const host = await startHostFor({ agent });
  const acceptance = [{ key: 'suite', command: '! kill -0 $(cat pid)' }];
  const plan = repairPlan('agent', { acceptance, limits: { concurrency: 1 } });
  expect((await host.run(plan, host.workspace(), anything)).occurrence.state).toBe('succeeded');
  expect(agent.seen('terminal/output').map(({ result }) => result)).toMatchObject([
    ...Array(3).fill({ exitStatus: { exitCode: 0 } }),
    { output: 'é $HOME', truncated: true },
    { output: 'repair set\n' },
  ]);
});

test('the conversation carries on from step to step, or with compaction starts from the same summary', async () => {
  const turns = [[repair, { say: 'I used a plus.' }], [done]];
  const [carried, forgetful] = [scriptedAgent(turns), scriptedAgent(turns, { loadSession: false })];
  const compacted = [scriptedAgent(turns), scriptedAgent([[repair, { say: 'Other words.' }], [done]])];
  const host = await startHostFor({ carried, forgetful, ...compacted });
  const run = (agent, params) => {
    const steps = [{ instruction: 'First mend it.' }, { instruction: 'Then look it over.' }];
    return host.run(repairPlan(agent, { steps }), host.workspace(brokenSum), params);
  };
  const compact = { compact: true };
  const runs = await Promise.all([run('carried'), run('forgetful'), run('0', compact), run('1', compact)]);
  const sessions = (agent) => new Set(agent.seen('session/prompt').map(({ params }) => params.sessionId)).size;

  expect(runs.map(({ occurrence }) => occurrence.state)).toEqual(Array(4).fill('succeeded'));
  expect([carried, forgetful, ...compacted].map(sessions)).toEqual([1, 2, 2, 2]);
  expect(carried.prompts()[1]).not.toContain('First mend it.');
  expect(await host.output(runs[0].occurrence.id)).not.toContain('played back');
  expect(forgetful.prompts()[1]).toMatch(/First mend it.*I used a plus/s);
  expect(compacted[0].prompts()[1]).toMatch(/First mend it.*modified "sum.js".*Then look it over/s);
  expect(compacted[0].prompts()[1]).toBe(compacted[1].prompts()[1]);
});

test("a route's secret reaches the agent alone, and nothing that is recorded", async () => {
  const secret = 'sk-not-a-real"key';
  const rawOutput = JSON.stringify({ secret });
  const turn = [
    { update: { sessionUpdate: 'tool_call', toolCallId: 'cat', title: 'cat', status: 'completed', rawOutput } },
    { shell: 'echo "agent has $KEY"' },
    { terminal: 'echo "terminal has [$KEY]"' },
    { ask: { kind: 'execute', command: `login ${secret}` } },
    { say: `I used ${secret.slice(0, 9)}` },
    { printError: 'a line between the halves\n' },
    { shell: 'sleep 0.2' },
    { say: secret.slice(9) },
  ];
  const host = await startHostFor({ agent: scriptedAgent([turn], { secrets: ['KEY'] }) });
  expect((await host.sal('secrets', 'set', 'KEY', { input: secret })).stdout).toContain('--secret KEY');
  const { id } = await host.submit({ agent: 'agent', steps: [{ instruction: 'Go.' }] }, undefined, {
    allow: ['echo *'],
  });
  const { data } = await host.event('approval.requested');
  await host.client.mutate('approvals.deny', { approval_id: data.approval_id });
  await host.wait(id);
  const { stdout: raw } = await host.sal('logs', id, '--raw');
  expect(raw).toContain('agent has ***');
  expect(raw).toContain('terminal has []');
  expect(raw + (await host.output(id))).not.toContain(secret.slice(9));
  expect(raw).not.toContain(secret.slice(0, 13));
  for (const file of ['ledger.db', 'ledger.db-wal']) {
    expect(readFileSync(join(host.state, file)).includes(secret)).toBe(false);
  }
});

test('routes are added, listed, tested and removed with no daemon', async () => {
  const host = createHost();
  const [working, expired] = [[{ say: 'OK' }], [{ fail: { code: -32000, message: 'Expired' } }]];
  const [node, script, ...operands] = scriptedAgent([working]).route.command;
  await host.ok('agents', 'add', 'working', '--', node, basename(script), ...operands, { cwd: dirname(script) });
  await host.ok('agents', 'add', 'expired', '--', ...scriptedAgent([expired]).route.command);
  const { stderr } = await host.sal('agents', 'add', 'gemini', '--env', 'GEMINI_API_KEY=typed-in');
  expect(stderr).toContain('--secret GEMINI_API_KEY');
  await host.ok('config', 'set', 'agents.gemini.secrets', '["KEY"]');
  expect(await host.sal('agents', 'add', 'gemini', '--model', 'flash')).toMatchObject({
    stdout: expect.stringMatching(/^Replaced gemini\./),
    stderr: expect.stringContaining('no longer has: --secret KEY, --env GEMINI_API_KEY.'),
  });

  expect((await host.ok('agents', 'test', 'working')).test.message).toBe('scripted 1.0 answered: OK');
  expect(await host.json('agents', 'test', 'expired')).toMatchObject({ exitCode: 1, test: { reason: 'agent_login' } });
  expect((await host.json('agents', 'test', 'constructor')).exitCode).toBe(5);
  expect((await host.json('agents', 'add', 'unheard-of')).exitCode).toBe(2);
  await host.ok('agents', 'remove', 'expired');
  const { items } = await host.ok('agents', 'list');
  expect(items).toMatchObject([{ name: 'working' }, { name: 'gemini', command: ['gemini', '--acp'] }]);
});

test('a plan that mixes up agent and command fields is refused by name', async () => {
  const host = await startHostFor({ agent: scriptedAgent([[done]]) });
  const refusals = [
    [{ steps: [{ instruction: 'Go.' }] }, /agent.*is needed/],
    [{ agent: 'agent', steps: [{ instruction: 'Go.', command: 'true' }] }, /command.*can't go with/],
    [{ steps: [{ command: 'true', max_turns: 2 }] }, /max_turns/],
    [repairPlan('other'), /no agent named "other"/],
    [repairPlan('agent', { policy: 'other' }), /no policy named "other"/],
    [{ agent: 'agent', steps: [{ instruction: 'Go.', role: 'none.md' }] }, /none\.md is not a file/],
  ];
  for (const [plan, message] of refusals) {
    await expect(host.submit(plan)).rejects.toThrow(message);
  }
  expect((await host.json('run', '--agent', 'agent', '--', 'make', 'it', 'pass')).error.hint).toContain('--prompt');
  const { occurrence } = await host.run({ steps: [{ command: 'false' }] });
  const continued = host.client.mutate('occurrences.continue', { occurrence_id: occurrence.id, text: 'Go.' });
  await expect(continued).rejects.toThrow(/no agent/);
});
