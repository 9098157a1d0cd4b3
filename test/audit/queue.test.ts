import { readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { parseNode } from '../../dist/audit/graph/parse-node.js';
import { sha256 } from '../../dist/base/digest.js';
import { column } from '../support/backups.ts';
import { cleanReport, extension, installPlugin } from '../support/plugins.ts';
import { nodes, startQueue } from '../support/queue.ts';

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

test("an outside runner may record an agent's whole answer", async () => {
  const { host, submit, claim, show } = await startQueue();
  await submit('summarize', 'agents/a.md');
  const { id, nonce } = await claim();
  const report = { ...cleanReport, summary: 'Alpha.' };
  const input = `Here it is.\n\n\`\`\`json\n${JSON.stringify(report, null, 2)}\n\`\`\`\n`;
  await host.ok('queue', 'record', '--id', id, '--nonce', nonce, '--status', 'completed', '--report', '-', { input });
  expect((await show({ id })).report).toEqual(report);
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
    cleanReport,
    { ...cleanReport, summary: 'Alpha.', confidence: 1.1 },
    { summary: 'Alpha.', confidence: 1, safety: { injectionDetected: false, contentQuality: 'fine' } },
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

  const keptOf = (table) => column(join(host.state, 'ledger.db'), `SELECT 1 FROM ${table}`).length;
  expect(['queue_counts', 'queue_report_schemas'].map(keptOf)).toEqual([1, 1]);
  await mutate('cancel', { entry_id: kept.id });
  await mutate('prune', { cwd });
  expect(['queue_counts', 'queue_report_schemas'].map(keptOf)).toEqual([0, 0]);
});

test('the TTL and priority follow the settings of a running daemon, and are frozen at submission', async () => {
  const { host, cwd, submit, show } = await startQueue();
  const before = await submit('summarize', 'agents/a.md');
  await host.ok('config', 'set', 'jobs.perActionTtl.summarize', '900');
  await host.ok('config', 'set', 'jobs.perActionPriority.summarize', '4');
  expect(await submit('summarize', 'agents/b.md')).toMatchObject({ ttl_seconds: 900, priority: 4 });
  const flagged = await host.sal('queue', 'submit', 'summarize', '-n', 'commands/c.md', '--ttl', '45', '--cwd', cwd);
  expect(flagged.stdout).toMatch(/TTL +45s/);
  expect(flagged.stdout).toContain(`sal queue run --all --agent NAME --cwd ${cwd}`);
  expect(await show(before)).toMatchObject({ ttl_seconds: 360, priority: 0 });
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
      join(import.meta.dirname, '../support/claimer.mjs'),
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
  expect(await mutate('cancel_all', { cwd })).toEqual({ cancelled: 2000 });
});
