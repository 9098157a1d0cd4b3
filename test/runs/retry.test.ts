import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { startHost } from '../support/host.ts';
import { oneStep } from '../support/plans.ts';
import { addSchedule } from '../support/schedules.ts';

const allRuns = async (host) => (await host.client.query('occurrences.list', {})).items;

test('a run that is retried many times has one successor', async () => {
  const host = await startHost();
  const witness = host.witness();
  const { occurrence } = await host.run(oneStep(`${witness.command}; exit 1`));
  const retry = () => host.client.mutate('occurrences.retry', { occurrence_id: occurrence.id });
  const replies = await Promise.all([retry(), retry(), retry()]);
  expect(replies.map(({ duplicate }) => duplicate)).toEqual([false, true, true]);
  const { id, retry_of } = replies[0].occurrence;
  expect(retry_of).toBe(occurrence.id);
  await host.wait(id);

  const again = await host.sal('retry', occurrence.id);
  expect(again.stderr).toContain(`was retried already, as ${id}`);
  expect(witness.lines()).toEqual([occurrence.id, id]);
});

test.for([
  ['retry-uncommitted', ['failed']],
  ['retry-committed', ['failed', 'cancelled']],
  ['cancel-undrained', ['failed', 'cancelled']],
])('a crash at %s leaves both halves of a retry or neither', async ([point, states]) => {
  const host = await startHost();
  const witness = host.witness();
  const schedule = await addSchedule(host, `${witness.command}; exit 1`);
  const { id } = await schedule.run();
  const { pid } = await host.daemon();
  host.crashAt(point);
  expect((await host.json('retry', id)).exitCode).toBe(7);
  await host.replacementOf(pid);
  await Promise.all((await allRuns(host)).map((run) => host.wait(run.id)));
  expect((await allRuns(host)).map(({ state }) => state)).toEqual(states);

  await host.json('retry', id);
  expect(await allRuns(host)).toHaveLength(2);
  expect(witness.count()).toBe(2);
});

test('a successor starts only once nothing of its predecessor runs', async () => {
  const host = await startHost({ settings: { killGraceMs: 60_000 } });
  const [witness, gate, started] = [host.witness(), host.gate(), host.path('started')];
  const windDown = `trap 'trap "" TERM; ${gate.command}; echo ended >> ${witness.path}; exit' TERM; echo ready; sleep 600 & wait`;
  const first = await host.submit(
    oneStep(`[ -e ${started} ] && echo second >> ${witness.path} && exit; touch ${started}; ${windDown}`),
  );
  await host.output(first.id, /ready/);
  const reply = host.client.mutate('occurrences.retry', { occurrence_id: first.id });
  await host.output(first.id, /waiting/);
  const [second] = await allRuns(host);
  expect(second).toMatchObject({ state: 'queued', retry_of: first.id });
  expect(await host.json('retry', second.id)).toMatchObject({ exitCode: 3 });
  expect(existsSync(second.root)).toBe(false);

  await gate.open();
  await host.wait((await reply).occurrence.id);
  expect(witness.lines()).toEqual(['ended', 'second']);
});

test('a failed night that is cancelled or retried still shows as failed, with its reason', async () => {
  const host = await startHost();
  const fixed = host.path('fixed');
  const schedule = await addSchedule(host, `test -e ${fixed}`);
  const first = await schedule.run();
  await host.ok('cancel', first.id);
  await host.wait(first.id);
  const second = await schedule.run();
  await host.run(oneStep(`touch ${fixed}`));
  await host.ok('retry', second.id);

  expect((await host.sal('schedules', 'list')).stdout).toContain('xx+');
  expect((await host.sal('schedules', 'occurrences', 'nightly')).stdout).toContain(
    'cancelled (had failed: step_failed)',
  );
  const { occurrence } = await host.ok('status', first.id);
  expect(occurrence).toMatchObject({ state: 'cancelled', failure: { reason: 'step_failed', message: first.message } });
});
