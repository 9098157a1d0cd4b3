import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';
import { addSchedule, itemsOf } from '../support/schedules.ts';

const failing = { steps: [{ command: 'false' }] };
const openItems = async (host, params = {}) => (await host.client.query('inbox.list', params)).items;
const look = async (host, item_id) => (await host.client.query('inbox.inspect', { item_id })).item;

test('an item says what happened, and its commands settle it', async () => {
  const host = await startHost();
  const { occurrence } = await host.run({
    steps: [{ command: 'true' }],
    acceptance: [{ key: 'suite', command: 'false' }],
  });
  const [item] = (await host.ok('inbox', 'list')).items;
  expect(item).toMatchObject({ kind: 'failed', needs_action: true, source_key: `occurrence:${occurrence.id}` });
  const { stdout } = await host.sal('inbox', 'inspect', item.id);
  for (const words of ['"suite"', `sal continue ${occurrence.id}`, `sal inbox ack ${item.id} --revision 1`]) {
    expect(stdout).toContain(words);
  }
  await host.ok(...item.commands.at(-1).split(' ').slice(1));
  await host.wait(occurrence.id);
  expect(await openItems(host)).toEqual([]);
  expect((await host.ok('inbox', 'list', '--all')).items).toMatchObject([{ id: item.id, state: 'resolved' }]);
  expect((await host.json('inbox', 'inspect', 'inb_absent')).exitCode).toBe(5);
});

test('acknowledging does nothing else and survives a crash, until new evidence reopens the same item', async () => {
  const host = await startHost();
  const before = await host.run(failing);
  const [{ id }] = await openItems(host);
  const ack = (revision, ...more) => host.json('inbox', 'ack', id, '--revision', revision, ...more);
  const acknowledged = await ack(1, '--request-id', 'seen');
  expect(acknowledged.item).toMatchObject({ state: 'acknowledged', acknowledged_revision: 1 });
  await host.killDaemon();
  expect([await openItems(host), await look(host, id)]).toEqual([[], acknowledged.item]);
  expect(await host.wait(before.occurrence.id)).toEqual(before);

  await host.json('continue', before.occurrence.id);
  expect(await openItems(host)).toMatchObject([{ id, state: 'open', revision: 2, acknowledged_revision: 1 }]);
  expect(await ack(1)).toMatchObject({ exitCode: 3, error: { code: 'stale_revision' } });
  expect(await ack(1, '--request-id', 'seen')).toEqual(acknowledged);
  expect((await look(host, id)).state).toBe('open');
});

test("only the source's controller acknowledges", async () => {
  const host = await startHost();
  const { session_id } = (await host.run(failing)).occurrence;
  const [{ id }] = await openItems(host);
  const { lease } = await host.client.query('sessions.acquire', { session_id });
  const ack = (more) => host.client.mutate('inbox.ack', { item_id: id, revision: 1, ...more });
  await expect(ack()).rejects.toMatchObject({ code: 'not_controller' });
  expect((await ack({ controller: lease.controller })).item.state).toBe('acknowledged');
});

test('what needs a person comes before any number of results, in pages', async () => {
  const host = await startHost();
  const { occurrence } = await host.run(failing);
  const cwd = host.workspace();
  await Promise.all(Array.from({ length: 33 }, () => host.run({ steps: [{ command: 'true' }] }, cwd)));
  const { items, next_offset } = await host.client.query('inbox.list', {});
  expect([items.length, next_offset, items[0].occurrence_id]).toEqual([32, 32, occurrence.id]);
  const last = await host.ok('inbox', 'list', '--offset', 32);
  expect(last).toMatchObject({ next_offset: null, items: [{ kind: 'result' }, { needs_action: false }] });
  expect(await openItems(host, { session_id: occurrence.session_id })).toEqual([items[0]]);
  expect((await host.sal('status')).stdout).toContain('1 item needs you');
});

test("a schedule's results share one item, and a later slot's success doesn't hide a closed failure", async () => {
  const host = await startHost();
  const broken = writeTree(host.path('broken'), {});
  const schedule = await addSchedule(host, `test ! -e ${broken}`, { on_failure: 'close' });
  await schedule.run();
  const failed = await schedule.run();
  rmSync(broken, { recursive: true });
  const { definition } = await schedule.change('update', {
    revision: 1,
    schedule: { kind: 'interval', every_ms: 1000 },
  });
  await schedule.runOf(definition.next_slot);
  const { held_by } = (await schedule.change('update', { revision: 2, schedule: null })).definition;
  await (held_by && host.wait(held_by.id));
  const failures = [{ state: 'open', needs_action: true, revision: 2, occurrence_id: failed.id }];
  expect(await itemsOf(host, 'failed')).toMatchObject(failures);
  expect((await itemsOf(host, 'failed'))[0].commands).toContain(`sal schedules test ${definition.id}`);

  const { id } = await schedule.run();
  expect(await openItems(host)).toMatchObject([{ kind: 'result', needs_action: false, occurrence_id: id }]);

  writeTree(broken, {});
  await schedule.run();
  expect(await openItems(host)).toMatchObject([{ kind: 'failed' }, { kind: 'result' }]);
  await schedule.change('cancel');
  expect(await openItems(host)).toMatchObject([{ kind: 'result' }]);
});
