import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startHost } from '../support/host.ts';
import { addSchedule, itemsOf } from '../support/schedules.ts';

const patiently = { timeout: 30_000 };
const idsOf = (runs) => runs.map(({ id }) => id);

async function runTimes(schedule, count) {
  const runs = [];
  while (runs.length < count) {
    runs.push(await schedule.run());
  }
  return idsOf(runs);
}

test("a schedule with --keep has its own history, and no schedule's last outcome is pruned", async () => {
  const host = await startHost({ settings: { retention: { maxCount: 4 } } });
  const monthly = await addSchedule(host, 'echo report', { name: 'monthly' });
  const [weekly, often] = [
    await addSchedule(host, 'true', { name: 'weekly', keep: 3 }),
    await addSchedule(host, 'true', { name: 'often', keep: 2 }),
  ];
  const [ofMonthly, ofWeekly, ofOften] = [
    await runTimes(monthly, 2),
    await runTimes(weekly, 3),
    await runTimes(often, 8),
  ];
  await expect.poll(async () => idsOf(await often.occurrences()), patiently).toEqual(ofOften.slice(-2));
  await host.ok('prune');
  expect(idsOf(await monthly.occurrences())).toEqual(ofMonthly);

  await host.ok('prune', '--keep', 0);
  expect(idsOf(await weekly.occurrences())).toEqual(ofWeekly);
  expect(idsOf(await monthly.occurrences())).toEqual(ofMonthly.slice(-1));
  expect(await host.output(ofMonthly.at(-1))).toContain('report');

  await host.ok('schedules', 'replace', 'weekly', '--keep', 0);
  await monthly.change('cancel');
  await host.ok('prune', '--keep', 0);
  expect(idsOf((await host.client.query('occurrences.list', {})).items).sort()).toEqual(
    [ofWeekly.at(-1), ...ofOften.slice(-2)].sort(),
  );
});

test('backups are made, verified and rotated by themselves, sparing any other', async () => {
  const host = await startHost();
  await host.run({ steps: [{ command: 'echo new > made' }] });
  await host.ok('backup', 'create');
  await host.ok('config', 'set', 'backups', '{"everyMs": 1000, "keep": 2}');
  let made = 0;
  await host.event('backup.created', () => ++made === 3);
  await host.ok('config', 'set', 'backups.everyMs', 3_600_000);
  await host.restart();
  const { items } = await host.ok('backup', 'list');
  expect(items.map(({ reason }) => reason)).toEqual(['scheduled', 'scheduled', 'manual']);
  await host.ok('backup', 'verify', items[0].path);
});

test('settings that are edited by hand start backups, a heartbeat and the runs that waited for a slot', async () => {
  const host = await startHost({ settings: { concurrency: 1 } });
  await host.output((await host.submit({ steps: [{ command: 'echo begun; sleep 600' }] })).id, /begun/);
  const waiting = await host.submit({ steps: [{ command: 'true' }] });
  const heart = host.witness();
  const edited = { concurrency: 2, backups: { everyMs: 3_600_000 }, heartbeat: { command: heart.command } };
  writeFileSync(join(host.state, 'config.json'), JSON.stringify(edited));

  await host.event('backup.created');
  expect((await host.wait(waiting.id)).occurrence.state).toBe('succeeded');
  await expect.poll(() => heart.count(), patiently).toBe(1);
});

test('a backup that fails is an item and a problem, until one succeeds', async () => {
  const host = await startHost();
  const backups = join(host.state, 'backups');
  rmSync(backups, { recursive: true, force: true });
  writeFileSync(backups, '');
  await host.ok('config', 'set', 'backups.everyMs', 1000);
  await host.event('backup.failed');
  expect((await host.json('health')).health.problems).toMatchObject([{ kind: 'backups' }]);
  rmSync(backups);
  await host.event('backup.created');
  expect(await itemsOf(host, 'backup_failed')).toMatchObject([{ state: 'resolved' }]);
  expect(readdirSync(backups)).not.toEqual([]);
});

test('a backup that failed is no problem once none is scheduled', async () => {
  const host = await startHost();
  writeFileSync(join(host.state, 'backups'), '');
  await host.ok('config', 'set', 'backups.everyMs', 3_600_000);
  await host.event('backup.failed');
  await host.ok('config', 'reset', 'backups.everyMs');
  await host.event('inbox.resolved');
  await host.ok('health');
});

test('pruning goes on after a person has removed the cache and the logs', async () => {
  const host = await startHost();
  for (const name of ['cache', 'logs']) {
    rmSync(join(host.state, name), { recursive: true });
  }
  expect((await host.ok('prune')).prune.leftovers).toEqual({ count: 0, bytes: 0 });
});
