import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listRunFiles, readRunFile } from '../../dist/client/index.js';
import { startHost } from '../support/host.ts';
import { oneStep } from '../support/plans.ts';
import { addSchedule } from '../support/schedules.ts';

/** The text of each file that `sal get` has, by path. */
async function kept({ client }, id) {
  const texts = {};
  for (const file of (await listRunFiles(client, id)).files) {
    texts[file.path] = '';
    for await (const bytes of readRunFile(client, file)) {
      texts[file.path] += bytes;
    }
  }
  return texts;
}

test("a failed check's report outlives its root, until retention takes the run", async () => {
  const host = await startHost();
  const source = host.workspace({ '.gitignore': 'coverage\n', 'coverage/stale': 'yesterday', 'a.txt': 'a\n' });
  const plan = host.file({
    ...oneStep(
      'seq 100000 > coverage/big; for n in $(seq 300); do echo $n > coverage/$n; done; echo site > index.html',
    ),
    acceptance: [{ command: 'echo "<failure/>" > junit.xml; ln -s /etc/passwd coverage/link; false' }],
    deliverables: ['index.html', 'a.txt'],
    outputs: ['coverage'],
  });
  const { id, outputs } = (await host.json('run', plan, '--cwd', source, '--output', '*.xml')).occurrence;
  expect(outputs).toMatchObject({ files: 302, warnings: [] });
  await host.client.mutate('occurrences.cancel', { occurrence_id: id });
  await host.event('occurrence.cancelled', ({ data }) => data.resolved);
  await host.client.mutate('storage.prune', {});
  expect(readdirSync(join(host.state, 'roots'))).toEqual([]);

  const { stdout } = await host.sal('get', id);
  expect(stdout).toMatch(/deliverable .* a\.txt\n(.*\n){301}deliverable .* index\.html\noutput .* junit\.xml\n$/);
  expect((await host.sal('get', id, './junit.xml')).stdout).toBe('<failure/>\n');
  expect((await host.sal('get', id, 'coverage/stale')).exitCode).toBe(5);
  const out = host.path('out');
  expect((await host.ok('get', id, 'coverage', '--out', out)).files).toHaveLength(301);
  expect(readFileSync(join(out, 'coverage/big'), 'utf8')).toBe(execFileSync('seq', ['100000'], { encoding: 'utf8' }));
  expect(readdirSync(join(host.state, 'tmp')).filter((name) => name.startsWith('file'))).toEqual([]);

  await host.client.mutate('storage.prune', { max_count: 0 });
  expect([...readdirSync(join(host.state, 'artifacts')), ...readdirSync(join(host.state, 'packs'))]).toEqual([]);
});

test('outputs come from every round of checks and from a clean root, and hold no secret', async () => {
  const host = await startHost();
  await host.sal('secrets', 'set', 'TOKEN', { input: 'hunter2-hunter2' });
  const report = 'echo "$SAL_ROOT" | grep -o "clean_\\|roots" > where.xml; echo $TOKEN > env.xml';
  const { occurrence } = await host.run({
    steps: [
      { command: 'true', checks: ['early'] },
      { command: 'touch late', checks: ['report'] },
    ],
    acceptance: [
      { key: 'early', command: 'test -e late || echo early > early.xml' },
      { key: 'report', command: report },
    ],
    outputs: ['*.xml'],
    secrets: ['TOKEN'],
    verify: 'clean',
  });
  expect(occurrence.state).toBe('succeeded');
  expect(occurrence.outputs.warnings).toEqual([expect.stringContaining('env.xml holds the value of the secret TOKEN')]);
  expect(await kept(host, occurrence.id)).toEqual({ 'early.xml': 'early\n', 'where.xml': 'clean_\n' });
  for (const pack of readdirSync(join(host.state, 'packs'))) {
    expect(readFileSync(join(host.state, 'packs', pack), 'utf8')).not.toContain('hunter2');
  }
});

test('a run has its outputs when it is interrupted, cancelled, skipped or closed in place', async () => {
  const host = await startHost();
  const outputs = ['*.log'];
  const { id } = await host.submit({ ...oneStep(`echo half > a.log; ${host.gate().command}`), outputs });
  await host.output(id, /waiting/);
  await host.killDaemon();
  expect((await host.wait(id)).occurrence).toMatchObject({ reason: 'interrupted', outputs: null });
  expect(await kept(host, id)).toEqual({ 'a.log': 'half\n' });
  await host.client.mutate('occurrences.cancel', { occurrence_id: id });
  await host.event('occurrence.cancelled', ({ data }) => data.resolved);
  expect(await kept(host, id)).toEqual({ 'a.log': 'half\n' });

  const skipped = await host.run({ when: 'echo why > a.log; false', ...oneStep('true'), outputs });
  expect(await kept(host, skipped.occurrence.id)).toEqual({ 'a.log': 'why\n' });

  const params = { cwd: host.workspace({ 'old.log': '' }), source: 'in-place', on_failure: 'close' };
  const schedule = await addSchedule(host, { ...oneStep('echo broke > a.log; false'), outputs }, params);
  await host.run(oneStep('sleep 0.05'));
  expect(await kept(host, (await schedule.run()).id)).toEqual({ 'a.log': 'broke\n' });
});
