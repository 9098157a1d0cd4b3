import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inspect } from '../support/backups.ts';
import { startHost } from '../support/host.ts';
import { addSchedule } from '../support/schedules.ts';

/* Runs fail, and nobody looks. */

const patiently = { timeout: 60_000 };
const failing = { steps: [{ command: 'echo partial > made.txt; false' }] };
const rootsOf = (host) => readdirSync(join(host.state, 'roots'));
const closingOf = (host, { id }) =>
  host.event('occurrence.cancelled', ({ occurrence_id, data }) => occurrence_id === id && data.resolved);

test('they all stay, `doctor` warns of their space, and the setting that it names closes them', async () => {
  const host = await startHost();
  const source = host.workspace();
  await Promise.all(Array.from({ length: 100 }, () => host.run(failing, source)));
  const rootFindings = async () => (await host.ok('doctor')).findings.filter(({ check }) => check === 'roots');

  const [{ severity, message, remedy }] = await rootFindings();
  expect([severity, rootsOf(host).length]).toEqual(['warning', 100]);
  expect(message).toMatch(/^100 failed or blocked runs keep \d.* in roots/);

  await host.ok('config', 'set', /sal config set (\S+)/.exec(remedy)[1], 1);
  await host.run(failing, source);
  await expect.poll(() => rootsOf(host), patiently).toEqual([]);
  expect(await rootFindings()).toMatchObject([{ severity: 'ok' }]);
});

test("closing by age keeps the result, and spares a schedule's run, a blocked one and one that is watched", async () => {
  const host = await startHost({ settings: { retention: { closeFailedAfterMs: 2500 } } });
  const gate = host.gate();
  const interrupted = await host.submit({ steps: [{ command: gate.command }] });
  await host.output(interrupted.id, /waiting/);
  await host.killDaemon();
  const night = await (await addSchedule(host, failing)).run();
  const watched = await host.submit({ steps: [{ command: `${gate.command}; false` }] });
  await host.client.query('sessions.acquire', { session_id: watched.session_id });
  await gate.open();
  await host.wait(watched.id);
  const { occurrence } = await host.run(failing);

  const { at, data } = await closingOf(host, occurrence);
  expect(at - occurrence.ended_at).toBeGreaterThanOrEqual(2500);
  expect(data.message).toContain('Closed by the setting retention.closeFailedAfterMs. It had failed as');
  await expect.poll(() => existsSync(occurrence.root), patiently).toBe(false);
  expect((await host.sal('diff', occurrence.id)).stdout).toContain('+partial');
  const spared = await Promise.all([night, interrupted, watched].map((run) => inspect(host, run)));
  expect(spared.map((records) => records.occurrence.state)).toEqual(['failed', 'blocked', 'failed']);
});

test('closing by size takes the oldest', async () => {
  const host = await startHost({ settings: { retention: { closeFailedOverBytes: 500_000 } } });
  const ids = [];
  for (let count = 0; count < 4; count++) {
    ids.push((await host.run({ steps: [{ command: 'head -c 200000 /dev/urandom > made; false' }] })).occurrence.id);
  }
  await expect.poll(() => rootsOf(host).sort(), patiently).toEqual(ids.slice(2).sort());
});

test('the root of a run that was cancelled while its connector ran goes once the effect is settled', async () => {
  const host = await startHost({ settings: { connectors: { slow: { command: 'echo publishing; sleep 600' } } } });
  const plan = { connector: 'slow', steps: [{ command: 'echo b > a.txt' }], acceptance: [{ command: 'true' }] };
  const run = await host.submit(plan);
  await host.output(run.id, /publishing/);
  await host.json('cancel', run.id);
  await host.event('occurrence.cancelled', ({ data }) => data.reason === 'outcome_unknown');

  await host.ok('effects', 'resolve', (await inspect(host, run)).effect.id, '--happened');
  await expect.poll(() => rootsOf(host), patiently).toEqual([]);
});
