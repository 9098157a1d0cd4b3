import { chmodSync, chownSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { identityOf, isAlive } from '../../dist/executors/process-table.js';
import { backUp, fingerprints, inspect, restore, stop } from '../support/backups.ts';
import { createHost, startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';

const planOf = (...commands) => ({ steps: commands.map((command, index) => ({ key: `s${index}`, command })) });
const held = { state: 'blocked', reason: 'restored' };
const trigger = (host, job, key) => host.client.mutate('jobs.run', { job_id: job.id, key, revision: 1 });

test('a restore needs the daemon stopped and --yes, says what it forgets, and sets the present aside', async () => {
  const host = await startHost();
  const early = await host.run(planOf('echo b > b.txt'));
  const backup = await backUp(host);
  const late = await host.run(planOf('false'), host.workspace({ other: 'tree' }));
  await host.ok('config', 'set', 'concurrency', 7);
  await host.sal('secrets', 'set', 'TOKEN', { input: 'set-since-the-backup' });
  expect(await host.json('backup', 'restore', backup.path, '--yes')).toMatchObject({ exitCode: 3 });
  await stop(host);
  rmSync(join(host.state, 'artifacts', early.occurrence.result.artifact.replace(':', '-')), { recursive: true });

  const before = fingerprints(host.state);
  const { error, exitCode } = await host.json('backup', 'restore', backup.path);
  expect([exitCode, error.message]).toEqual([2, expect.stringMatching(/would forget everything from .*\n.* 1 run,/)]);
  expect(fingerprints(host.state)).toMatchObject(before);

  const reply = await host.ok('backup', 'restore', backup.path, '--yes');
  const { 'ledger.db': ledger, 'config.json': settings, ...staying } = before;
  expect(reply.restore).toMatchObject({ since: backup.created_at, forgotten_runs: 1, has_all_keys: true });
  expect(fingerprints(reply.restore.set_aside)).toMatchObject({ 'ledger.db': ledger, 'config.json': settings });
  expect(fingerprints(host.state)).toMatchObject(staying);
  expect((await host.ok('config', 'get', 'concurrency')).setting.value).toBe(4);

  await host.ok('daemon', 'start');
  expect((await host.sal('diff', early.occurrence.id)).stdout).toContain('+b');
  await expect(inspect(host, late.occurrence)).rejects.toMatchObject({ code: 'not_found' });
  const notices = (await host.ok('inbox', 'list')).items.filter(({ kind }) => kind === 'restored');
  const period = [reply.restore.since, reply.restore.until].map((time) => new Date(time).toISOString()).join(' to ');
  expect(notices).toMatchObject([{ title: expect.stringContaining(period), needs_action: true }]);
});

test('running, queued and failed work comes back blocked, and goes on only when an operator says', async () => {
  const host = await startHost({ settings: { concurrency: 1 } });
  const [gate, witness] = [host.gate(), host.witness()];
  const failed = (await host.run(planOf('true', 'false'))).occurrence;
  const running = await host.submit(planOf(gate.command, witness.command));
  await host.output(running.id, /waiting/);
  const queued = await host.submit(planOf(`${witness.command}; test -e tried || { touch tried; false; }`));
  const backup = await backUp(host);
  await gate.open();
  expect((await host.wait(queued.id)).occurrence.state).toBe('failed');

  await restore(host, backup, () => rmSync(failed.root, { recursive: true }));
  await host.run(planOf('true'));
  for (const occurrence of [failed, running, queued]) {
    expect((await inspect(host, occurrence)).occurrence).toMatchObject(held);
  }
  expect(witness.lines()).toEqual([running.id, queued.id]);
  expect((await inspect(host, running)).task.attempts).toMatchObject([{ state: 'interrupted', reason: 'restored' }]);
  const { items } = await host.ok('inbox', 'list');
  const rootless = items.find(({ occurrence_id }) => occurrence_id === failed.id);
  expect(rootless.detail).toContain('root is gone');
  expect(rootless.commands).not.toContain(`sal continue ${failed.id}`);

  // It succeeds only in the root that the forgotten attempt left.
  await host.ok('continue', queued.id);
  expect((await host.wait(queued.id)).occurrence.state).toBe('succeeded');
  await host.ok('cancel', failed.id);
  expect((await host.wait(failed.id)).occurrence.state).toBe('cancelled');
});

test('keys, request ids and requests from before a restore start nothing after it', async () => {
  const host = await startHost();
  const witness = host.witness();
  const [plan, cwd] = [planOf(witness.command), host.workspace()];
  const [used, unused] = [await host.define(plan), await host.define(plan)];
  const backup = await backUp(host);
  await host.wait((await trigger(host, used, 'once')).occurrence.id);
  await host.run(plan, cwd, { key: 'nightly' });
  await host.run(plan, cwd, { request_id: 'reply-lost' });
  const { epoch } = await host.client.hello();
  const { cursor } = await host.client.query('events.read', {});

  // Twice, because the second restore has only the first one's word for these keys.
  await restore(host, backup);
  expect((await restore(host, backup)).restore).toMatchObject({ forgotten_runs: 3, has_all_keys: true });
  const consumed = { code: 'consumed' };
  await expect(trigger(host, used, 'once')).rejects.toMatchObject(consumed);
  await expect(trigger(host, used, 'twice')).rejects.toMatchObject(consumed);
  await expect(host.submit(plan, cwd, { key: 'nightly' })).rejects.toMatchObject(consumed);
  await expect(host.submit(plan, cwd, { request_id: 'reply-lost' })).rejects.toMatchObject(consumed);
  await expect(host.submit(plan, cwd, { epoch })).rejects.toMatchObject({ code: 'stale_revision' });
  expect((await host.ok('jobs', 'inspect', used.id)).job.state).toBe('cancelled');
  const { items } = await host.client.query('events.read', { after: cursor });
  expect(items.map(({ type }) => type)).toContain('ledger.restored');

  await host.wait((await trigger(host, unused, 'first')).occurrence.id);
  expect(witness.count()).toBe(4);
});

test.for([
  ['corrupt', (host) => writeFileSync(join(host.state, 'ledger.db'), 'rubbish'.repeat(1000))],
  ['gone', (host) => rmSync(join(host.state, 'ledger.db'))],
  [
    'begun afresh',
    (host) => {
      rmSync(join(host.state, 'ledger.db'));
      return host.ok('db', 'reset', '--hard', '--yes');
    },
  ],
])('idle jobs are held too when the present ledger is %s', async ([, lose]) => {
  const host = await startHost();
  const witness = host.witness();
  const job = await host.define(planOf(witness.command));
  const backup = await backUp(host);
  await host.wait((await trigger(host, job, 'once')).occurrence.id);

  expect((await restore(host, backup, () => lose(host))).restore.has_all_keys).toBe(false);
  await expect(trigger(host, job, 'once')).rejects.toMatchObject({ code: 'consumed' });
  const { occurrence } = await host.ok('jobs', 'inspect', job.id);
  expect([occurrence, witness.count()]).toMatchObject([held, 1]);
  await host.ok('continue', occurrence.id);
  expect((await host.wait(occurrence.id)).occurrence.state).toBe('succeeded');
});

test('a step that outlived its daemon and supervisor is ended, although the backup never knew it', async () => {
  const host = await startHost();
  const backup = await backUp(host);
  const forgotten = await host.submit(planOf('echo "pid $$."; exec sleep 120'));
  const pid = Number((await host.output(forgotten.id, /pid (\d+)\./))[1]);
  const step = { pid, identity: identityOf(pid) };
  const daemon = await host.daemon();
  process.kill(daemon.pid, 'SIGSTOP');
  process.kill(daemon.supervisor_pid, 'SIGKILL');
  process.kill(daemon.pid, 'SIGKILL');

  await restore(host, backup, () => expect(isAlive(step)).toBe(true));
  expect(isAlive(step)).toBe(false);
});

test('restored into another state directory, work goes on there, and the first one is left alone', async () => {
  const first = await startHost();
  const flag = first.path('flag');
  const { occurrence } = await first.run(planOf(`echo ran >> a.txt; test -e ${flag}`));
  const backup = await backUp(first);
  const second = createHost();
  await restore(second, backup);
  writeFileSync(flag, '');
  await second.ok('continue', occurrence.id);
  const root = join(second.state, 'roots', occurrence.id);
  expect((await second.wait(occurrence.id)).occurrence).toMatchObject({ state: 'succeeded', root });
  expect(readFileSync(join(occurrence.root, 'a.txt'), 'utf8')).toBe('a\nran\n');
});

test("root restores a service's state as the user who owns it", async (context) => {
  needs(context, 'root');
  const host = createHost();
  const nobody = 65_534;
  await host.ok('db', 'migrate');
  chmodSync(host.directory, 0o755);
  const everything = () => ['', ...readdirSync(host.state, { recursive: true })].map((name) => join(host.state, name));
  for (const path of everything()) {
    chownSync(path, nobody, nobody);
  }
  await host.ok('backup', 'restore', (await backUp(host)).path, '--yes');
  expect(everything().filter((path) => statSync(path).uid !== nobody)).toEqual([]);
});
