import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { scriptedAgent } from '../support/agents.ts';
import { scratchDirectory } from '../support/files.ts';
import { salPath } from '../support/host.ts';
import { cleanReport } from '../support/plugins.ts';
import { startQueue } from '../support/queue.ts';

const answer = { say: JSON.stringify({ ...cleanReport, summary: 'Fine.' }) };
const manyNodes = Object.fromEntries([1, 2, 3, 4, 5, 6].map((number) => [`agents/n${number}.md`, `# ${number}\n`]));

/** A queue with six entries of `summarize`. */
async function startWith(agents, settings = {}) {
  const routes = Object.fromEntries(Object.entries(agents).map(([name, { route }]) => [name, route]));
  const queue = await startQueue({ agents: routes, ...settings }, manyNodes);
  const { host, cwd, mutate } = queue;
  const { entries } = await mutate('submit_all', { cwd, action: 'summarize' });
  const endOf = async ({ id }) => (await host.event('queue.drained', ({ data }) => data.id === id)).data;
  return {
    ...queue,
    entries,
    endOf,
    run: (...args) => host.sal('queue', 'run', ...args, { cwd }),
    drain: async (terms) => endOf((await mutate('drain', { cwd, detach: true, ...terms })).drain),
  };
}

test('a spent limit starts nothing more, however many run at once, and a spent quota costs one entry', async () => {
  const silent = scriptedAgent([[answer]]);
  const greedy = scriptedAgent([[answer, { end: { usage: { totalTokens: 700 } } }]]);
  const spent = scriptedAgent([[{ fail: { code: -32003, message: 'The plan is used up.' } }]]);
  const { host, run, drain, show, entries, inbox } = await startWith({ silent, greedy, spent });
  const limited = await run('--all', '--agent', 'silent', '--concurrency', '4', '--limit', 'requests=2');
  expect(limited.stderr).toMatch(/^2 completed, 0 failed, 4 still queued.*limit on requests is 2/s);
  expect([limited.exitCode, silent.seen('initialize').length]).toEqual([0, 2]);
  expect((await show(entries[0])).usage).toMatchObject({ tokens: 50_000, tokens_basis: 'unknown' });

  // The second turn passes the limit only as it ends, and its report has been paid for.
  const overrun = await drain({ agent: 'greedy', limits: { tokens: 1000 } });
  expect(overrun).toMatchObject({ reason: 'limit', completed: 2, queued: 2, charges: { requests: 2, tokens: 1400 } });
  expect(await inbox()).toEqual([expect.stringMatching(/stopped, with 2 still queued/)]);
  expect((await host.client.query('usage.list', {})).total).toMatchObject({ turns: 4, tokens: { reported: 1400 } });

  expect(await drain({ agent: 'spent' })).toMatchObject({ reason: 'agent', failed: 1, queued: 1 });
  expect(await show(entries[4])).toMatchObject({
    reason: 'runner-error',
    error: expect.stringMatching(/^agent_quota: /),
  });
  expect(await drain({ agent: 'silent' })).toMatchObject({ reason: 'empty', queued: 0 });
  expect(await inbox()).toEqual([expect.stringMatching(/runner-error/)]);
});

test("a schedule's drain that stops at its limit reaches the inbox, and its turns are the schedule's", async () => {
  const { host, cwd, inbox } = await startWith({ agent: scriptedAgent([[answer]]) });
  const command = [process.execPath, salPath, 'queue', 'run', '--all', '--agent', 'agent', '--limit', 'requests=1'];
  await host.ok('schedules', 'add', '--name', 'nightly', '--manual', '--source', 'in-place', '--', ...command, { cwd });
  await host.wait((await host.ok('schedules', 'run', 'nightly', '--key', 'monday')).occurrence.id);
  expect(await inbox()).toContainEqual(expect.stringMatching(/stopped, with 5 still queued/));
  expect((await host.client.query('usage.list', { schedule: 'nightly' })).total.turns).toBe(1);
});

test("an entry has a run's policy, secrets and log, and bad terms cost no entry", async () => {
  const turn = [
    { shell: 'echo "noise $KEY" >&2' },
    { terminal: 'echo', args: ['allowed'] },
    { terminal: 'touch', args: ['asked'] },
    { say: 'The key is hunter2hunter2.\n' },
    { say: JSON.stringify({ ...cleanReport, summary: 'hunter2hunter2 !' }).replace('!', 'hunt\\u0065r2'.repeat(2)) },
  ];
  const agent = scriptedAgent([turn], { secrets: ['KEY'] });
  const settings = { policies: { echoing: { allow: ['echo *'] } } };
  const { host, cwd, run, drain, mutate, show, entries } = await startWith({ agent }, settings);
  await host.ok('secrets', 'set', 'KEY', { input: 'hunter2hunter2' });
  const refused = [
    { executor: 'process' },
    { agent: 'agent', executor: 'none-such' },
    { agent: 'agent', policy: 'none-such' },
    { agent: 'agent', limits: { memory: '2G' } },
    { max: 0 },
  ];
  for (const terms of refused) {
    await expect(mutate('drain', { cwd, ...terms })).rejects.toMatchObject({ exitCode: 2 });
  }

  const [{ id }] = entries;
  const following = host.sal('logs', id, '--follow');
  expect((await run('--agent', 'agent', '--policy', 'echoing')).exitCode).toBe(0);
  const [log, raw] = [await following, await host.sal('logs', id, '--raw')];
  expect(log.stdout).toMatch(/echo allowed.*denied because nobody.*touch asked.*The key is.*completed/s);
  expect(raw.stdout).toMatch(/^allowed$/m);
  expect(log.stdout + raw.stdout + JSON.stringify(await show({ id }))).not.toContain('hunter2');
  expect((await host.event('policy.denied')).data.entry_id).toBe(id);
  expect((await host.client.query('approvals.list', {})).items).toEqual([]);

  expect(await drain({ agent: 'agent', model: 'none-such' })).toMatchObject({ reason: 'agent', failed: 1, queued: 4 });
  await mutate('prune', { cwd });
  expect(readdirSync(join(host.state, 'logs'))).toEqual([]);
});

test('Ctrl-C starts nothing more; a drain outlasts a crash with its charges, but not a change of scope', async () => {
  const gates = [1, 2].map(() => join(scratchDirectory(), 'open'));
  const waitFor = (gate) => ({ shell: `until [ -e ${gate} ]; do sleep 0.02; done` });
  const agent = scriptedAgent([[waitFor(gates[0]), answer], [{ hang: true }], [answer], [waitFor(gates[1]), answer]]);
  const { host, cwd, run, endOf, show, entries } = await startWith({ agent });
  const prompted = (count) => expect.poll(() => agent.prompts().length, { timeout: 60_000 }).toBe(count);
  const options = { cwd, env: host.env, reject: false };
  const follower = execa(process.execPath, [salPath, 'queue', 'run', '--all', '--agent', 'agent'], options);
  await prompted(1);
  follower.kill('SIGINT');
  await follower;
  writeFileSync(gates[0], '');
  expect((await host.event('queue.drained')).data).toMatchObject({ reason: 'interrupted', completed: 1, queued: 5 });

  const crossing = run('--all', '--agent', 'agent', '--limit', 'requests=2');
  await prompted(2);
  await host.killDaemon();
  expect((await crossing).stderr).toMatch(/^1 completed, 1 failed, 3 still queued.*limit on requests/s);
  expect((await show(entries[1])).reason).toBe('abandoned');

  const { drain } = await host.ok('queue', 'run', '--all', '--agent', 'agent', '--detach', { cwd });
  await prompted(4);
  await host.ok('config', 'set', 'policies.default.otherwise', 'allow');
  writeFileSync(gates[1], '');
  expect(await endOf(drain)).toMatchObject({
    reason: 'error',
    queued: 2,
    message: expect.stringMatching(/scope changed/),
  });
});

test('a detached drain goes on after a restart, and a limit on its time ends it', async () => {
  const agent = scriptedAgent([[{ hang: true }], [answer], [{ shell: 'sleep 1' }, answer]]);
  const { host, cwd, mutate, drain, endOf } = await startWith({ agent });
  const begun = await mutate('drain', { cwd, agent: 'agent', max: 2, detach: true });
  await expect.poll(() => agent.prompts().length, { timeout: 60_000 }).toBe(1);
  await host.restart();
  expect(await endOf(begun.drain)).toMatchObject({ reason: 'max', failed: 1, completed: 1, queued: 4 });
  const timed = await drain({ agent: 'agent', limits: { runtime_ms: 1000 } });
  expect([timed.reason, timed.started <= 1]).toEqual(['limit', true]);
});
