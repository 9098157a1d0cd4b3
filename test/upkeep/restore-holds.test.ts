import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { backUp, inspect, restore } from '../support/backups.ts';
import { startHost } from '../support/host.ts';
import { addSchedule, every, hourMs } from '../support/schedules.ts';

test('schedules come back paused with nothing to catch up on, and resume from now', async () => {
  const host = await startHost();
  const witness = host.witness();
  const plan = { steps: [{ command: witness.command }] };
  const add = async (name, schedule) =>
    (await host.client.mutate('schedules.add', { cwd: host.workspace(), plan, name, schedule })).definition;
  const look = async ({ id }) => (await host.client.query('schedules.inspect', { definition_id: id })).definition;
  const explicit = await add('explicit');
  const anchor = Date.now() + 2000;
  const hourly = await add('hourly', { kind: 'interval', anchor, every_ms: hourMs, max_catch_up: 8 });
  const backup = await backUp(host);
  await host.event('occurrence.succeeded');
  const byKey = () => host.client.mutate('schedules.run', { definition_id: explicit.id, key: 'once' });
  await host.wait((await byKey()).occurrence.id);

  await restore(host, backup);
  expect(await look(hourly)).toMatchObject({ status: 'paused', next_slot: null, backlog: [] });
  const { items } = await host.ok('inbox', 'list');
  expect(items.find(({ kind }) => kind === 'restored').commands).toContain('sal schedules resume --restored');
  await host.ok('schedules', 'resume', '--all');
  expect(await look(hourly)).toMatchObject({ status: 'active', next_slot: anchor + hourMs, backlog: [] });
  await expect(byKey()).rejects.toMatchObject({ code: 'consumed' });
  await host.run({ steps: [{ command: 'true' }] });
  expect(witness.count()).toBe(2);
});

test('a reservation that had no job yet comes back blocked, and can be continued', async () => {
  const host = await startHost();
  const witness = host.witness();
  const params = { cwd: host.workspace(), plan: { steps: [{ command: witness.command }] }, name: 'once' };
  const { definition } = await host.client.mutate('schedules.add', params);
  const { pid, supervisor_pid } = await host.daemon();
  // With its supervisor stopped, the daemon stays dead, and the backup finds the reservation as it was left.
  process.kill(supervisor_pid, 'SIGSTOP');
  host.crashAt('root-published');
  const { occurrence } = await host.client.mutate('schedules.run', { definition_id: definition.id });
  await host.client.query('events.read', { after: Number.MAX_SAFE_INTEGER, wait_ms: 60_000 }).catch(() => {});
  const backup = await backUp(host).finally(() => process.kill(supervisor_pid, 'SIGCONT'));
  await host.replacementOf(pid);
  await host.wait(occurrence.id);

  await restore(host, backup);
  await host.run({ steps: [{ command: 'true' }] });
  expect((await inspect(host, occurrence)).occurrence).toMatchObject({ reason: 'restored', job_id: null });
  expect(witness.count()).toBe(1);
  await host.ok('continue', occurrence.id);
  expect((await host.wait(occurrence.id)).occurrence.state).toBe('succeeded');
});

test('a pending approval is void, and what may have been published since is never published again', async () => {
  const host = await startHost();
  const calls = host.witness();
  const connectors = { pub: { command: calls.command, approval: true } };
  writeFileSync(join(host.state, 'config.json'), JSON.stringify({ connectors }));
  const occurrence = await host.submit({ connector: 'pub', steps: [{ command: 'echo b > a.txt' }] });
  const { approval_id } = (await host.event('approval.requested')).data;
  const backup = await backUp(host);
  await host.ok('approvals', 'approve', approval_id);
  await host.event('effect.happened');

  await restore(host, backup);
  expect((await host.ok('approvals', 'inspect', approval_id)).approval.state).toBe('void');
  expect(await inspect(host, occurrence)).toMatchObject({
    occurrence: { state: 'blocked', reason: 'outcome_unknown' },
    effect: { state: 'unknown' },
  });
  for (const command of [
    ['approvals', 'approve', approval_id],
    ['continue', occurrence.id],
    ['retry', occurrence.id],
  ]) {
    expect(await host.json(...command)).toMatchObject({ exitCode: 3 });
  }
  expect((await host.ok('effects', 'resolve', occurrence.id, '--happened')).occurrence.state).toBe('succeeded');
  expect(calls.count()).toBe(1);
});

test('`resume --restored` wakes only the schedules that the restore paused', async () => {
  const host = await startHost();
  const add = (name) => addSchedule(host, 'true', { name, schedule: every(3_600_000) });
  const [active, pausedBefore, pausedSince] = [await add('active'), await add('before'), await add('since')];
  await pausedBefore.change('pause');
  await restore(host, await backUp(host));
  await pausedSince.change('resume');
  await pausedSince.change('pause');
  await restore(host, await backUp(host));

  expect(await host.ok('schedules', 'resume', '--restored')).toEqual({ resumed: 1 });
  const definitions = await Promise.all([active, pausedBefore, pausedSince].map((schedule) => schedule.definition()));
  expect(definitions.map(({ status }) => status)).toEqual(['active', 'paused', 'paused']);
});
