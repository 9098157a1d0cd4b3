import { expect, test } from 'vitest';
import { mailbox } from '../support/mailbox.ts';
import { addSchedule, dayMs, every, hourMs, itemsOf, slotOf, startHostWithClock } from '../support/schedules.ts';

/** `slot(1)` is the first, an hour from now. */
async function hourly(host, work, policy = {}, params = {}) {
  const schedule = await addSchedule(host, work, { schedule: every(hourMs, policy), ...params });
  return { schedule, slot: (number) => schedule.added.schedule.anchor + number * hourMs };
}

const skipped = (host, reason) => host.event('definition.skipped', ({ data }) => data.reason === reason);
const slotsRun = async (schedule) => (await schedule.occurrences()).map(slotOf);

/** Returns once the scheduler has looked at the clock, which it shows by running a schedule made for the purpose. */
async function schedulerHasLooked(host) {
  const probe = await addSchedule(host, 'true', { name: host.path('probe'), schedule: every(1000) });
  await probe.runOf(probe.added.next_slot);
  await probe.change('cancel');
}

test('a slot more than 25 days away fires once, on time', async (context) => {
  const host = await startHostWithClock(context);
  const schedule = await addSchedule(host, 'true', { schedule: every(40 * dayMs) });
  const slot = schedule.added.next_slot;
  await schedulerHasLooked(host);
  expect(await schedule.occurrences()).toEqual([]);
  host.setClock(slot - 1000);
  const { created_at } = await schedule.runOf(slot);
  expect(created_at).toBeGreaterThanOrEqual(slot);
  expect(await slotsRun(schedule)).toEqual([slot]);
  expect(await schedule.definition()).toMatchObject({ next_slot: slot + 40 * dayMs });
});

test('when the host wakes, each schedule applies its missed policy without waiting for its timer', async (context) => {
  const host = await startHostWithClock(context);
  const skipping = await hourly(host, 'true', { missed: 'skip' }, { name: 'skipping' });
  const { schedule, slot } = await hourly(host, 'true', { max_catch_up: 3 });
  const { pid } = await host.daemon();
  process.kill(pid, 'SIGSTOP');
  host.setClock(slot(5.5));
  process.kill(pid, 'SIGCONT');

  await schedule.runOf(slot(3));
  const runs = await schedule.occurrences();
  expect(runs.map(({ key }) => key)).toEqual([1, 2, 3].map((number) => `schedule:1:${slot(number)}`));
  expect(runs.slice(1).every((run, index) => run.created_at >= runs[index].resolved_at)).toBe(true);
  expect(await schedule.receipts()).toMatchObject([{ reason: 'missed', count: 2, first_slot: slot(4) }]);
  expect(await skipping.schedule.receipts()).toMatchObject([{ reason: 'missed', count: 5 }]);
  expect(await skipping.schedule.occurrences()).toEqual([]);
});

test('catching up stops at a run that ends unresolved, and survives a crash otherwise', async (context) => {
  const host = await startHostWithClock(context);
  const { schedule, slot } = await hourly(host, 'false', { max_catch_up: 3 });
  const { pid } = await host.daemon();
  host.crashAt('reservation-committed');
  host.setClock(slot(3.5));
  await host.replacementOf(pid);
  expect((await schedule.runOf(slot(1))).state).toBe('failed');
  const receipt = { reason: 'catch_up_stopped', count: 2, first_slot: slot(2), last_slot: slot(3) };
  expect(await schedule.receipts()).toMatchObject([receipt]);
  expect(await schedule.definition()).toMatchObject({ backlog: [], next_slot: slot(4) });
});

test('a year of downtime on a one-second interval costs one receipt', async (context) => {
  const host = await startHostWithClock(context);
  const anchor = Date.now() + hourMs;
  const schedule = await addSchedule(host, 'false', { schedule: every(1000, { anchor }) });
  await host.restart(() => host.setClock(anchor + 365 * dayMs));
  await schedule.runOf(anchor);
  const missed = (await schedule.receipts()).filter(({ reason }) => reason === 'missed');
  expect(missed).toMatchObject([{ first_slot: anchor + 1000 }]);
  expect(missed[0].count).toBe((missed[0].last_slot - anchor) / 1000);
  expect(missed[0].count).toBeGreaterThanOrEqual(365 * 86_400);
});

test('with the clock set back an hour no slot runs again, even in a new revision', async (context) => {
  const host = await startHostWithClock(context);
  const { schedule, slot } = await hourly(host, 'true');
  host.setClock(slot(1.1));
  await schedule.runOf(slot(1));
  host.setClock(slot(0.1));
  await schedule.change('pause');
  await schedule.change('resume');
  host.setClock(slot(1.2));
  await schedulerHasLooked(host);
  host.setClock(slot(2.1));
  await schedule.runOf(slot(2));
  expect(await slotsRun(schedule)).toEqual([slot(1), slot(2)]);
  expect(await itemsOf(host, 'timing')).toEqual([]);
});

test('after a clock that was decades ahead, the schedule runs again soon and the inbox says why', async (context) => {
  const host = await startHostWithClock(context);
  const { schedule, slot } = await hourly(host, 'true');
  host.setClock(slot(30 * 365 * 24 + 0.5));
  await schedule.runOf(slot(1));
  host.setClock(slot(0.5));
  await host.event('definition.revised');
  expect(await schedule.definition()).toMatchObject({ revision: 2, next_slot: slot(1) });
  const title = expect.stringContaining('the clock went back');
  expect(await itemsOf(host, 'timing')).toMatchObject([{ state: 'open', needs_action: true, title }]);

  host.setClock(slot(1.1));
  await skipped(host, 'already_ran');
  host.setClock(slot(2.1));
  expect((await schedule.runOf(slot(2))).key).toBe(`schedule:2:${slot(2)}`);
  expect(await slotsRun(schedule)).toEqual([slot(1), slot(2)]);
});

test('a pause is one receipt, and resuming backfills nothing', async (context) => {
  const host = await startHostWithClock(context);
  const { schedule, slot } = await hourly(host, 'true');
  await schedule.change('pause');
  host.setClock(slot(3.5));
  const receipts = [{ reason: 'paused', count: 3, first_slot: slot(1), last_slot: slot(3) }];
  expect(await schedule.receipts()).toMatchObject(receipts);
  expect(await host.ok('schedules', 'resume', '--all')).toEqual({ resumed: 1 });
  host.setClock(slot(4.1));
  expect((await schedule.runOf(slot(4))).key).toBe(`schedule:3:${slot(4)}`);
  expect(await slotsRun(schedule)).toEqual([slot(4)]);
  expect(await schedule.receipts()).toMatchObject(receipts);
  expect((await host.sal('schedules', 'receipts', 'nightly')).stdout).toMatch(/^paused +3 /m);
});

test('a schedule that skips slots raises one item, says it again daily, and stops once settled', async (context) => {
  const box = mailbox();
  const host = await startHostWithClock(context, { settings: { notify: { command: box.command } } });
  const { schedule, slot } = await hourly(host, 'false');
  const told = () => box.items().flatMap(({ kind, revision }) => (kind === 'skipping' ? [revision] : []));
  const reach = async (number) => {
    host.setClock(slot(number + 0.1));
    await expect.poll(async () => (await schedule.definition()).next_slot, { timeout: 30_000 }).toBe(slot(number + 1));
  };
  await reach(1);
  const { id } = await schedule.runOf(slot(1));
  for (const number of [2, 3, 9]) {
    await reach(number);
  }
  const [item, ...others] = await itemsOf(host, 'skipping');
  expect([item.revision, item.detail, others]).toEqual([1, expect.stringMatching(`^8 slots .* ${id}`), []]);
  expect(item.commands).toContain(`sal cancel ${id}`);
  await host.client.mutate('inbox.ack', { item_id: item.id, revision: 1 });

  await reach(27);
  expect(await itemsOf(host, 'skipping')).toMatchObject([{ id: item.id, state: 'open', revision: 2 }]);
  await expect.poll(told, { timeout: 30_000 }).toEqual([1, 2]);
  expect(await schedule.receipts()).toMatchObject([{ reason: 'overlap', count: 26 }]);

  await host.client.mutate('occurrences.cancel', { occurrence_id: id });
  await host.wait(id);
  expect(await itemsOf(host, 'skipping')).toMatchObject([{ state: 'resolved' }]);
  await reach(28);
  expect(await slotsRun(schedule)).toEqual([slot(1), slot(28)]);
});

test('a slot that comes due during a run is skipped, and never queued', async (context) => {
  const host = await startHostWithClock(context);
  const gate = host.gate();
  const { schedule, slot } = await hourly(host, { steps: [{ command: gate.command }], limits: { runtime_ms: dayMs } });
  host.setClock(slot(1.1));
  const id = await schedule.reservationFor(slot(1));
  await host.output(id, /waiting/);
  host.setClock(slot(2.1));
  await skipped(host, 'overlap');
  await gate.open();
  expect((await host.wait(id)).occurrence.state).toBe('succeeded');
  expect(await schedule.definition()).toMatchObject({ held_by: null, backlog: [], next_slot: slot(3) });
});
