import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startHostOnDisk } from '../rigs/disk.ts';

test('a power cut loses what was not synced, and nothing that was accepted', async (context) => {
  const host = await startHostOnDisk(context);
  const source = host.workspace();
  const { occurrence } = await host.run({ steps: [{ command: 'echo new > b.txt' }] }, source);
  const idle = await host.define({ steps: [{ command: 'cat c.txt' }] }, host.workspace({ 'c.txt': 'c\n' }));
  const unsynced = host.disk.reach(join(host.disk.path, 'unsynced'));
  writeFileSync(unsynced, 'data');
  await host.powerCycle();

  expect(existsSync(unsynced) && readFileSync(unsynced, 'utf8')).toBeFalsy();
  await host.ok('apply', occurrence.id);
  expect(readFileSync(join(source, 'b.txt'), 'utf8')).toBe('new\n');
  const started = await host.ok('jobs', 'run', idle.id, '--key', 'k', '--revision', 1);
  expect((await host.wait(started.occurrence.id)).occurrence.state).toBe('succeeded');
});
