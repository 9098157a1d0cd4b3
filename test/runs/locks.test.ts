import { expect, test } from 'vitest';
import { startHost } from '../support/host.ts';
import { addSchedule } from '../support/schedules.ts';

const planOf = (command, more) => ({ steps: [{ command }], ...more });
const waitOf = async (host, { id }) => (await host.ok('status', id)).occurrence.waits_for;

async function holding(host, more) {
  const gate = host.gate();
  const run = await host.submit(planOf(gate.command, more));
  await host.output(run.id, /waiting/);
  return { ...run, open: gate.open };
}

test('a lock has one holder among schedules and single runs, goes in turn, and status says who has it', async () => {
  const host = await startHost();
  const order = host.witness();
  const holder = await holding(host, { locks: ['a'] });
  const both = await host.submit(planOf(order.command, { locks: ['b', 'a'] }));
  const schedule = await addSchedule(host, planOf(order.command, { locks: ['b'] }));
  const { occurrence: scheduled } = await schedule.change('run');
  expect((await host.run(planOf('true', { locks: ['c'] }))).occurrence.state).toBe('succeeded');
  expect(await waitOf(host, both)).toEqual({ cause: 'lock', lock: 'a', held_by: holder.id });
  expect(await waitOf(host, scheduled)).toEqual({ cause: 'lock', lock: 'b', behind: both.id });
  expect((await host.sal('status')).stdout).toContain(`waits for the lock a, held by ${holder.id}`);

  await holder.open();
  await host.wait(scheduled.id);
  expect(order.lines()).toEqual([both.id, scheduled.id]);
});

test('a higher priority is served first', async () => {
  const host = await startHost({ settings: { concurrency: 1 } });
  const order = host.witness();
  const holder = await holding(host);
  const runs = [];
  for (const priority of [-1, 0, 5]) {
    const flags = ['--detach', '--cwd', host.workspace(), `--priority=${priority}`];
    runs.push((await host.ok('run', ...flags, '--', 'sh', '-c', order.command)).occurrence);
  }
  expect(await waitOf(host, runs[0])).toEqual({ cause: 'slot' });
  await holder.open();
  await host.wait(runs[0].id);
  expect(order.lines()).toEqual(runs.map(({ id }) => id).reverse());
});

test('a kill keeps the lock of a run that waits, frees that of one that was running, and `continue` takes it again', async () => {
  const host = await startHost();
  const retrying = await host.submit({
    steps: [{ command: 'false', retry: { attempts: 2, delay: '30m' } }],
    locks: ['a'],
  });
  await host.event('occurrence.waiting');
  const running = await holding(host, { locks: ['b'] });
  const gate = host.gate();
  const afterRetrying = await host.submit(planOf('true', { locks: ['a'] }));
  const afterRunning = await host.submit(planOf(gate.command, { locks: ['b'] }));
  await host.killDaemon();

  await host.output(afterRunning.id, /waiting/);
  expect(await waitOf(host, afterRetrying)).toMatchObject({ held_by: retrying.id });
  await host.client.mutate('occurrences.continue', { occurrence_id: running.id });
  expect(await waitOf(host, running)).toMatchObject({ held_by: afterRunning.id });
  await gate.open();
  await running.open();
  await host.ok('cancel', retrying.id);
  for (const { id } of [running, afterRetrying]) {
    expect((await host.wait(id)).occurrence.state).toBe('succeeded');
  }
});
