import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startHostOnDisk } from '../rigs/disk.ts';
import { backUp, inspect, stop } from '../support/backups.ts';

const failing = { steps: [{ command: 'echo b > b.txt; false' }] };

test('a backup, and then a restore, each outlast a power cut right after their reply', async (context) => {
  const host = await startHostOnDisk(context);
  const { occurrence } = await host.run(failing);
  const backup = await backUp(host);
  await host.powerCycle();
  await host.ok('cancel', occurrence.id);
  await stop(host);

  await host.ok('backup', 'restore', backup.path, '--yes');
  await host.powerCycle();
  expect((await inspect(host, occurrence)).occurrence).toMatchObject({ state: 'blocked', reason: 'restored' });
});

test('on a full disk a backup goes elsewhere or is refused, and a restore is refused whole', async (context) => {
  const host = await startHostOnDisk(context);
  const { occurrence } = await host.run(failing);
  await stop(host);
  host.disk.fill();
  const names = () =>
    readdirSync(host.disk.reach(host.state)).filter((name) => !/^(ledger\.db-|backups|set-)/.test(name));
  const before = names();

  const refusal = { exitCode: 6, error: { code: 'no_space' } };
  expect(await host.json('backup', 'create')).toMatchObject(refusal);
  const backup = await backUp(host, '--out', join(host.directory, 'elsewhere'));
  expect(await host.json('backup', 'restore', backup.path, '--yes')).toMatchObject(refusal);
  expect(names()).toEqual(before);

  host.disk.free();
  await host.ok('daemon', 'start');
  expect((await inspect(host, occurrence)).occurrence.state).toBe('failed');
});
