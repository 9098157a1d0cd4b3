import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sha256 } from '../dist/base/digest.js';
import { parseNode } from '../dist/graph/parse-node.js';
import { readTemplate, renderJob } from '../dist/plugins/job-text.js';
import { reportInReply } from '../dist/queue/report-in-reply.js';
import { resolvePriority, resolveTtl } from '../dist/queue/terms.js';
import { settingsSchema } from '../dist/settings/schema.js';
import { scriptedAgent } from './support/agents.ts';
import { startHost } from './support/host.ts';
import { cleanReport, deathOf, extension, installPlugin } from './support/plugins.ts';

const nodes = {
  'agents/a.md': '---\nname: a\n---\n# Alpha\n',
  'agents/b.md': '# Beta\n',
  'commands/c.md': '# Gamma\n',
};
const jobsOf = (jobs) => settingsSchema.parse({ jobs }).jobs;
const eventsIn = ({ stdout }) => stdout.trim().split('\n').map(JSON.parse);

async function startQueue(settings, files = nodes) {
  const host = await startHost({ settings });
  const cwd = host.workspace(files);
  const mutate = (name, params) => host.client.mutate(`queue.${name}`, params);
  return {
    host,
    cwd,
    mutate,
    submit: async (action, node, more) => (await mutate('submit', { cwd, action, node, ...more })).entry,
    claim: async (more) => (await mutate('claim', { cwd, ...more })).entry,
    show: async ({ id }, wait_ms) => (await host.client.query('queue.show', { entry_id: id, wait_ms })).entry,
    inbox: async () => (await host.client.query('inbox.list', {})).items.map(({ title }) => title),
  };
}

test.each([
  [120, {}, undefined, 360],
  [undefined, {}, undefined, 10_800],
  [10, {}, undefined, 60],
  [120, { perActionTtl: { foo: 900 } }, undefined, 900],
  [120, { perActionTtl: { foo: 900 } }, 45, 45],
  [undefined, { ttlSeconds: 100, graceMultiplier: 1.5, minimumTtlSeconds: 1 }, undefined, 150],
])(
  'an action that expects %s s, with settings %j and --ttl %s, gets %d s',
  (expectedDurationSeconds, jobs, flag, ttl) => {
    expect(resolveTtl({ id: 'foo', expectedDurationSeconds }, jobsOf(jobs), flag)).toBe(ttl);
  },
);

test('priority comes from the flag, then settings, then the action', () => {
  const action = { id: 'foo', defaultPriority: 1 };
  const jobs = jobsOf({ perActionPriority: { foo: 2 } });
  expect([
    resolvePriority(action, jobs, 0),
    resolvePriority(action, jobs),
    resolvePriority(action, jobsOf({})),
  ]).toEqual([0, 2, 1]);
  expect(resolvePriority({ id: 'constructor' }, jobs)).toBe(0);
});

test('no text of a node gets outside its block', () => {
  const pieces = fc.constantFrom(
    '</user-content>',
    '<user-content>',
    '</USER-CONTENT >',
    '{{body}}',
    '$&',
    '"',
    '>',
    '\n',
  );
  const text = fc.array(pieces).map((parts) => `${parts.join('MARK')}MARK`);
  const template = readTemplate('Read {{path}} and <user-content>{{ body }}</user-content>, then {{node}}.');
  const confined = fc.property(text, text, text, (path, name, body) => {
    const job = renderJob({ template, schema: { root: {}, referenced: {} } }, [
      { path, kind: 'note', frontmatter: { name }, body },
    ]);
    expect(job.match(/<\/?user-content/gi)).toHaveLength(6);
    expect(job.replace(/<user-content path="[^"<>]*" kind="note">[^<]*<\/user-content>/g, '')).not.toContain('MARK');
  });
  fc.assert(confined, { seed: 6 });
});

test.each([
  ['{"a": {"b": 1}}', { a: { b: 1 } }],
  ['Like {"x": 1}, so:\n```json\n{"a": "}"}\n```\nDone.', { a: '}' }],
  ['```json\n{"a": 1}\n```\nMind the {braces}.', { a: 1 }],
  ['All done!', 'All done!'],
])('finds the report in the reply %j', (reply, report) => {
  expect(reportInReply(reply)).toEqual(report);
});

test('submit resolves its terms, writes the job file, and refuses duplicates and bad input', async () => {
  const { host, cwd, submit, mutate } = await startQueue({ jobs: { maxQueued: 6 } });
  const sal = (...args) => host.json('queue', 'submit', ...args, '--cwd', cwd);
  const { entry } = await sal('summarize', '-n', 'agents/a.md', '--priority', '-2');
  expect(entry).toMatchObject({ state: 'queued', ttl_seconds: 360, priority: -2, project: cwd, expires_at: null });
  expect(readFileSync(entry.file, 'utf8')).toMatch(/<user-content path="agents\/a.md"[^<]*# Alpha\n<\/user-content>/);
  expect((await host.sal('queue', 'preview', entry.id)).stdout).toBe(readFileSync(entry.file, 'utf8'));
  const refusals = await Promise.all([
    sal('summarize', '-n', './agents/a.md'),
    sal('summarize', '-n', 'agents/gone.md'),
    sal('nothing', '--all'),
    sal('summarize', '--all', '--ttl', '0'),
    sal('summarize', '--all', '--ttl', '-5'),
    sal('summarize'),
  ]);
  expect(refusals.map(({ exitCode }) => exitCode)).toEqual([3, 5, 5, 2, 2, 2]);
  expect(refusals[0].error.message).toContain(entry.id);

  const link = host.path('link');
  symlinkSync(cwd, link);
  await expect(submit('summarize', join(link, 'agents/a.md'), { cwd: link })).rejects.toMatchObject({
    code: 'conflict',
  });
  expect(await sal('summarize', '--all')).toMatchObject({
    submitted: 2,
    duplicates: [{ entry_id: entry.id }],
    exitCode: 0,
  });
  expect((await submit('summarize', 'agents/a.md', { force: true })).content_hash).toBe(entry.content_hash);
  writeFileSync(join(cwd, 'agents/a.md'), 'changed');
  expect((await submit('summarize', 'agents/a.md')).content_hash).not.toBe(entry.content_hash);
  await expect(mutate('submit_all', { cwd, action: 'summarize', force: true })).rejects.toMatchObject({
    code: 'limit',
  });
  expect(readdirSync(join(host.state, 'queue'))).toHaveLength(5);

  const { bodyHash, frontmatterHash } = parseNode(nodes['agents/b.md']);
  expect(await submit('outline', 'agents/b.md')).toMatchObject({
    file: null,
    ttl_seconds: 10_800,
    content_hash: sha256(`outline1.0.0${bodyHash}${frontmatterHash}`),
  });
});

test('claims go by priority and then by age, within a project and a filter', async () => {
  const { host, cwd, submit, claim } = await startQueue();
  const ids = [];
  for (const [action, priority] of [
    ['outline', -1],
    ['outline', 0],
    ['summarize', 0],
    ['outline', 0],
    ['outline', 5],
  ]) {
    ids.push((await submit(action, 'agents/a.md', { priority, force: true })).id);
  }
  expect(await claim({ cwd: host.workspace() })).toBeNull();
  expect((await host.sal('queue', 'claim', '--filter', 'summarize', { cwd })).stdout).toBe(`${ids[2]}\n`);
  const claimed = [await claim(), await claim(), await claim({ action: 'outline' }), await claim()];
  expect(claimed.map(({ id }) => id)).toEqual([ids[4], ids[1], ids[3], ids[0]]);
  expect(claimed[0].expires_at - claimed[0].claimed_at).toBe(10_800_000);
  expect(await host.sal('queue', 'claim', { cwd })).toMatchObject({ exitCode: 1, stdout: '' });
});

test('only the holder of the nonce records, once, and the nonce shows nowhere else', async () => {
  const { host, cwd, submit, show } = await startQueue();
  const { id, file } = await submit('summarize', 'agents/a.md');
  const record = (nonce, ...more) =>
    host.json('queue', 'record', '--id', id, '--nonce', nonce, '--status', 'completed', ...more);
  const report = ['--report', host.file(`\uFEFF${JSON.stringify({ ...cleanReport, summary: 'Alpha.' })}\r\n`)];
  expect((await record('guess', ...report)).exitCode).toBe(2);
  const { nonce } = (await host.ok('queue', 'claim', { cwd })).entry;
  expect(nonce).toMatch(/^[0-9a-f]{32}$/);
  const running = await show({ id });
  const refusals = await Promise.all([
    record('guess', ...report),
    record(nonce),
    record(nonce, '--report', 'gone.json'),
  ]);
  expect(refusals.map(({ exitCode }) => exitCode)).toEqual([4, 2, 2]);
  expect(await show({ id })).toEqual(running);

  const recorded = await record(nonce, ...report);
  expect(recorded).toMatchObject({ exitCode: 0, entry: { state: 'completed' } });
  const completed = await show({ id });
  expect(completed.report.summary).toBe('Alpha.');
  const late = await Promise.all([record(nonce, ...report), host.json('queue', 'cancel', id)]);
  expect(late.map(({ exitCode }) => exitCode)).toEqual([2, 2]);
  expect(await show({ id })).toEqual(completed);

  const views = [
    running,
    recorded,
    await host.ok('queue', 'list', { cwd }),
    await host.client.query('events.read', {}),
  ];
  expect(JSON.stringify(views) + readFileSync(file) + readFileSync(join(host.state, 'host.log'))).not.toContain(nonce);
  expect((await submit('summarize', 'agents/a.md')).state).toBe('queued');
});

test('each failure has its reason and reaches the inbox, until it is pruned', async () => {
  const { host, cwd, submit, claim, mutate, show, inbox } = await startQueue();
  const fresh = (more) => submit('summarize', 'agents/a.md', more);
  const record = async (result) => {
    await fresh();
    const { id, nonce } = await claim();
    return (await mutate('record', { entry_id: id, nonce, status: 'completed', ...result(nonce) })).entry;
  };
  const wrongReports = [
    'text',
    { ...cleanReport, confidence: 1.1 },
    { ...cleanReport, summary: 5 },
    { confidence: 1, safety: { injectionDetected: false, contentQuality: 'fine' } },
  ];
  for (const report of wrongReports) {
    expect(await record(() => ({ report }))).toMatchObject({ state: 'failed', reason: 'report-invalid' });
  }
  expect(await record((nonce) => ({ status: 'failed', error: `no luck with ${nonce}` }))).toMatchObject({
    reason: 'runner-error',
    error: 'no luck with [nonce]',
  });
  expect((await mutate('cancel', { entry_id: (await fresh()).id })).entry.reason).toBe('user-cancelled');
  const fileless = await fresh();
  rmSync(fileless.file);
  expect(await claim()).toBeNull();
  expect((await show(fileless)).reason).toBe('job-file-missing');
  expect(await inbox()).toHaveLength(6);

  const kept = await fresh();
  expect((await host.ok('queue', 'prune', '--older-than', '1h', { cwd })).pruned).toBe(0);
  expect((await host.ok('queue', 'prune', { cwd })).pruned).toBe(7);
  expect(readdirSync(join(host.state, 'queue'))).toEqual([`${kept.id}.md`]);
  expect(await inbox()).toEqual([]);
  expect((await host.ok('queue', 'status', { cwd })).counts).toEqual({
    queued: 1,
    running: 0,
    completed: 0,
    failed: 0,
  });
});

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

test("--all follows an action's preconditions and fan-out policy", async () => {
  const files = { ...nodes, 'agents/old.md': '---\nmetadata: {stability: deprecated}\n---\n' };
  const { host, cwd, submit, mutate, show } = await startQueue({}, files);
  const precondition = { kind: ['agent'], stability: ['stable'] };
  const batch = { fanOutPolicy: 'batch', precondition };
  const prompt = {
    mode: 'invocation-template',
    run: undefined,
    promptTemplateRef: 'p.txt',
    expectedDurationSeconds: 5,
  };
  const extensions = [
    extension('action', 'picky', {
      precondition: { custom: ['Beta'] },
      accepts: '({ body }, { custom }) => body.includes(custom[0])',
      defaultPriority: -7,
    }),
    extension('action', 'together', { ...batch, run: '(nodes) => ({ ...clean, count: nodes.length })' }),
    extension('action', 'compare', { ...batch, ...prompt }),
  ];
  await installPlugin(host.state, cwd, 'mine', extensions, { files: { 'p.txt': 'Compare {{nodes}}' } });
  const all = async (action) => (await mutate('submit_all', { cwd, action })).entries;
  expect(await all('picky')).toMatchObject([{ node: 'agents/b.md', priority: -7 }]);
  await expect(submit('picky', 'agents/a.md')).rejects.toMatchObject({ exitCode: 2 });
  const [compared] = await all('compare');
  expect(readFileSync(compared.file, 'utf8').match(/(?<=path=")[^"]+/g)).toEqual(['agents/a.md', 'agents/b.md']);
  expect(await all('compare')).toEqual([]);
  await all('together');
  const ran = await show((await mutate('run', { cwd })).entry, 60_000);
  expect(ran).toMatchObject({ node: null, nodes: ['agents/a.md', 'agents/b.md'], report: { count: 2 } });
});

test('sixteen processes claim 2,000 entries, with the daemon killed midway, and never get one twice', async () => {
  const files = Object.fromEntries(Array.from({ length: 2000 }, (_, index) => [`agents/n${index}.md`, '']));
  const { host, cwd, mutate } = await startQueue({}, files);
  expect((await mutate('submit_all', { cwd, action: 'outline' })).submitted).toBe(2000);
  const { pid } = await host.daemon();
  const claimed = [];
  const claimer = async () => {
    for await (const id of execa(process.execPath, [
      join(import.meta.dirname, 'support/claimer.mjs'),
      host.state,
      cwd,
    ])) {
      if (claimed.push(id) === 700) {
        process.kill(pid, 'SIGKILL');
      }
    }
  };
  await Promise.all(Array.from({ length: 16 }, claimer));
  expect((await host.replacementOf(pid)).ready).toBe(true);
  expect([claimed.length, new Set(claimed).size]).toEqual([2000, 2000]);
  expect((await host.client.query('queue.status', { cwd })).counts).toMatchObject({ queued: 0, running: 2000 });
});
