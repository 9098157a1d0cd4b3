import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scriptedAgent } from '../support/agents.ts';
import { cleanReport, deathOf, extension, installPlugin } from '../support/plugins.ts';
import { startQueue } from '../support/queue.ts';

const eventsIn = ({ stdout }) => stdout.trim().split('\n').map(JSON.parse);

test('run reaps what has expired since its claim, then drains local actions', async () => {
  const { host, cwd, submit, claim, show, mutate } = await startQueue();
  const waiting = await submit('summarize', 'agents/b.md', { ttl_seconds: 1, priority: -1 });
  await submit('summarize', 'agents/a.md', { ttl_seconds: 1 });
  const expiring = await claim();
  await mutate('submit_all', { cwd, action: 'outline' });
  expect((await show(expiring, 1100)).state).toBe('running');
  const first = eventsIn(await host.sal('queue', 'run', '--json', '--max', '2', { cwd }));
  expect(first.map(({ type }) => type.slice(6))).toEqual(['failed', 'claimed', 'completed', 'claimed', 'completed']);
  expect(first[0]).toMatchObject({ entry_id: expiring.id, entry: { reason: 'abandoned' } });
  expect((await host.event('run.reap.completed')).data).toEqual({ project: cwd, reapedCount: 1 });
  expect(first[1].entry).toMatchObject({ state: 'running', finished_at: null });
  expect((await host.sal('logs', first[2].entry_id)).stdout).toMatch(/completed +outline agents\/a.md/);
  expect(first[2].entry.report.headings).toEqual([{ level: 1, text: 'Alpha' }]);
  expect(await host.sal('queue', 'run', '--all', { cwd })).toMatchObject({
    exitCode: 0,
    stderr: expect.stringMatching(/^1 completed/),
  });
  expect(await host.sal('queue', 'run', '--all', { cwd })).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/--agent/),
  });
  expect((await show(waiting)).state).toBe('queued');
});

test('summarize --all drains through an ACP agent, which never sees the project', async () => {
  const answer = `Here it is.\n\`\`\`json\n${JSON.stringify({ ...cleanReport, summary: 'Fine.' })}\n\`\`\``;
  const agent = scriptedAgent([[{ write: 'scratch.txt', content: 'x' }, { terminal: 'true' }, { say: answer }]]);
  const idler = scriptedAgent([[{ say: 'Done!' }], [{ exit: 3 }]]);
  const { host, cwd, inbox, mutate } = await startQueue({ agents: { good: agent.route, idler: idler.route } });
  await host.ok('queue', 'submit', 'summarize', '--all', { cwd });
  expect((await host.json('queue', 'run', '--agent', 'nobody', { cwd })).exitCode).toBe(5);
  const drained = await host.sal('queue', 'run', '--all', '--agent', 'good', '--concurrency', '2', '--json', { cwd });
  const events = eventsIn(drained);
  expect(drained.exitCode).toBe(0);
  expect(events.slice(0, 2).map(({ type }) => type)).toEqual(['queue.claimed', 'queue.claimed']);
  expect(events.filter(({ entry }) => entry.report?.summary === 'Fine.')).toHaveLength(3);
  expect(new Set(events.map(({ entry_id }) => entry_id)).size).toBe(3);
  expect(
    agent
      .prompts()
      .map((prompt) => /^# (Alpha|Beta|Gamma)/m.exec(prompt)[1])
      .sort(),
  ).toEqual(['Alpha', 'Beta', 'Gamma']);
  expect(agent.seen('terminal/create').map(({ result }) => result)).toEqual([undefined, undefined, undefined]);
  expect(existsSync(join(cwd, 'scratch.txt'))).toBe(false);

  rmSync((await mutate('submit_all', { cwd, action: 'summarize' })).entries[2].file);
  const failed = await host.sal('queue', 'run', '--all', '--agent', 'idler', '--json', { cwd });
  expect(failed.exitCode).toBe(1);
  expect(eventsIn(failed).flatMap(({ entry }) => entry.reason ?? [])).toEqual([
    'report-invalid',
    'runner-error',
    'job-file-missing',
  ]);
  expect(await inbox()).toHaveLength(3);
});

test('an agent that needs a login costs one entry, and one that lacks a secret none', async () => {
  const { route } = scriptedAgent([[{ fail: { code: -32000, message: 'Expired' } }]]);
  const { host, cwd, mutate } = await startQueue({
    agents: { expired: route, keyless: { ...route, secrets: ['KEY'] } },
  });
  await mutate('submit_all', { cwd, action: 'summarize' });
  await expect(mutate('run', { cwd, agent: 'keyless' })).rejects.toThrow('KEY is not set');
  const { stdout, stderr, exitCode } = await host.sal('queue', 'run', '--all', '--agent', 'expired', { cwd });
  expect(stdout).toContain('agent_login: ');
  expect(stderr).toMatch(/1 failed, 2 still queued.*sal agents test expired/s);
  expect(exitCode).toBe(1);
});

test('cancelling, the TTL and a crash each end a running agent, and its entry is not run again', async () => {
  const agent = scriptedAgent([[{ hang: true }]]);
  const { host, cwd, submit, mutate, show } = await startQueue({ agents: { stuck: agent.route } });
  const start = async (more) => {
    await submit('summarize', 'agents/a.md', more);
    return (await mutate('run', { cwd, agent: 'stuck' })).entry;
  };
  const prompted = (count) => expect.poll(() => agent.prompts().length, { timeout: 60_000 }).toBe(count);
  const cancelled = await start();
  await prompted(1);
  await mutate('cancel', { entry_id: cancelled.id });
  const crashed = await start();
  await prompted(2);
  await host.killDaemon();
  const expired = await show(await start({ ttl_seconds: 1 }), 60_000);
  expect([await show(cancelled), await show(crashed), expired].map(({ reason }) => reason)).toEqual([
    'user-cancelled',
    'abandoned',
    'abandoned',
  ]);
  await Promise.all(agent.seen('initialize').map(({ pid }) => deathOf(pid)));
  expect((await mutate('run', { cwd, agent: 'stuck' })).entry).toBeNull();
});

test('a local action in an endless loop dies with its daemon', async () => {
  const { host, cwd, submit, mutate, show } = await startQueue({ plugins: { timeoutMs: 600_000 } });
  const pidFile = host.file('');
  const run = `() => {
    fs.writeFileSync(${JSON.stringify(pidFile)}, String(process.pid));
    for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  }`;
  await installPlugin(host.state, cwd, 'stuck', [extension('action', 'stuck', { run })]);
  const entry = await submit('stuck', 'agents/a.md');
  await mutate('run', { cwd });
  await expect.poll(() => readFileSync(pidFile, 'utf8'), { timeout: 60_000 }).not.toBe('');
  await host.killDaemon();
  await deathOf(readFileSync(pidFile, 'utf8'));
  expect((await show(entry)).reason).toBe('abandoned');
});
