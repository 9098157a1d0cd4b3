import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commitAll, git, writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';

const edit = [{ command: 'echo edited > a.txt' }];

async function addTemplate(host, plan, params = {}) {
  const request = { cwd: host.workspace(), name: 'nightly', plan, ...params };
  const { definition } = await host.client.mutate('schedules.add', request);
  return (method = 'schedules.run', more = {}) => host.client.mutate(method, { definition_id: definition.id, ...more });
}

async function runOnce(host, trigger, method) {
  return host.wait((await trigger(method)).occurrence.id);
}

test('a daemon killed inside a connector leaves no overlapping occurrence, even with --on-failure close', async () => {
  const host = await startHost();
  const calls = host.witness();
  await host.ok('config', 'set', 'connectors.pub', JSON.stringify({ command: `${calls.command}; echo in; sleep 999` }));
  const trigger = await addTemplate(host, { connector: 'pub', steps: edit }, { on_failure: 'close' });
  const { id } = (await trigger()).occurrence;
  await host.output(id, /in\n/);
  await host.killDaemon();
  await trigger('schedules.update', { revision: 1, schedule: { kind: 'interval', every_ms: 1000 } });
  await host.event('definition.skipped');
  await expect(trigger()).rejects.toMatchObject({ code: 'conflict' });
  expect((await host.client.query('occurrences.list', { unresolved: true })).items).toMatchObject([{ id }]);
  expect((await host.client.query('effects.list', {})).items).toMatchObject([{ state: 'unknown' }]);
  expect(calls.lines()).toEqual([id]);

  const { occurrence } = await host.client.mutate('effects.resolve', { effect_id: id, happened: false });
  expect(occurrence).toMatchObject({ state: 'failed', resolved_at: expect.any(Number) });
  await host.event('effect.dispatched', (event) => event.occurrence_id !== id);
});

test('a test of a schedule calls no connector, and a closing schedule closes a denied publication', async () => {
  const host = await startHost({ settings: { connectors: { pub: { command: 'true', approval: true } } } });
  const trigger = await addTemplate(host, { connector: 'pub', steps: edit }, { on_failure: 'close' });
  const tested = await runOnce(host, trigger, 'schedules.test');
  expect(tested).toMatchObject({ occurrence: { state: 'succeeded' }, effect: null });

  const { occurrence } = await runOnce(host, trigger);
  const [approval] = (await host.client.query('approvals.list', {})).items;
  await host.client.mutate('approvals.deny', { approval_id: approval.id });
  const denied = { occurrence: { reason: 'approval_denied', resolved_at: expect.any(Number) }, effect: null };
  expect(await host.wait(occurrence.id)).toMatchObject(denied);
});

test('git-branch follows a ref or a live source, and is refused in place', async (context) => {
  needs(context, 'git');
  const host = await startHost();
  const cwd = commitAll(host.workspace());
  const plan = { connector: 'git-branch', steps: edit };
  await expect(addTemplate(host, plan, { cwd, source: 'in-place' })).rejects.toThrow('git-branch');
  const ofRef = await addTemplate(host, plan, { cwd, source: 'git:main', name: 'ref' });
  const live = await addTemplate(host, plan, { cwd, source: 'live', name: 'live' });
  git(cwd, 'commit', '-q', '--allow-empty', '-m', 'Later');
  const parentOf = async (trigger) => git(cwd, 'rev-parse', `sal/${(await runOnce(host, trigger)).occurrence.id}^`);
  expect(await parentOf(live)).toBe(git(cwd, 'rev-parse', 'main'));

  writeTree(cwd, { 'draft.txt': '' });
  expect(await parentOf(ofRef)).toBe(git(cwd, 'rev-parse', 'main'));
  const { occurrence } = await runOnce(host, live);
  expect(occurrence).toMatchObject({ state: 'blocked', message: expect.stringContaining('dirty: draft.txt') });
});

test('in place, the sandbox lets the source be written and a connector runs there', async (context) => {
  needs(context, 'linux', 'bwrap');
  const settings = { executors: { box: { engine: 'bubblewrap' } }, connectors: { pub: { command: 'cat a.txt' } } };
  const host = await startHost({ settings });
  const cwd = host.workspace();
  const plan = {
    executor: 'box',
    connector: 'pub',
    steps: [...edit, { command: `test ! -e ${host.state}/ledger.db` }],
  };
  const { effect } = await runOnce(host, await addTemplate(host, plan, { cwd, source: 'in-place' }));
  expect(effect).toMatchObject({ state: 'happened', detail: 'edited' });
  expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('edited\n');
});

test('after a restore, a run that had yet to publish has an unknown effect; the backup holds no secret', async () => {
  const host = await startHost();
  const [calls, gate] = [host.witness(), host.gate()];
  await host.ok('secrets', 'set', 'TOKEN', { input: 'sk-not-in-backups' });
  await host.ok('config', 'set', 'connectors.pub', JSON.stringify({ command: calls.command }));
  const steps = [{ command: `echo "$TOKEN"; ${gate.command}` }];
  const { id } = await host.submit({ connector: 'pub', secrets: ['TOKEN'], steps });
  await host.output(id, /waiting/);
  const { backup } = await host.ok('backup', 'create');
  await gate.open();
  expect((await host.wait(id)).effect.state).toBe('happened');
  const files = readdirSync(backup.path, { recursive: true }).map((name) => join(backup.path, name));
  expect(files.filter((path) => statSync(path).isFile() && readFileSync(path).includes('sk-not-in'))).toEqual([]);

  await host.restart(() => host.ok('backup', 'restore', backup.path, '--yes'));
  const { occurrence, effect } = await host.wait(id);
  expect([occurrence.reason, effect.state]).toEqual(['outcome_unknown', 'unknown']);
  expect((await host.json('continue', id)).exitCode).toBe(3);
  expect((await host.ok('effects', 'resolve', id, '--happened')).occurrence.state).toBe('succeeded');
  expect(calls.count()).toBe(1);
});
