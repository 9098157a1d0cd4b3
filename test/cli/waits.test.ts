import { once } from 'node:events';
import { expect, test } from 'vitest';
import { identityOf } from '../../dist/executors/process-table.js';
import { startHost } from '../support/host.ts';

test('whoever follows a run that has no slot is told so', async () => {
  const host = await startHost({ settings: { concurrency: 1 } });
  const gate = host.gate();
  await host.output((await host.submit({ steps: [{ command: gate.command }] })).id, /waiting/);
  const { id } = await host.submit({ steps: [{ command: 'true' }] });

  const followers = [host.sal('wait', id), host.sal('logs', id, '-f')];
  await Promise.all(followers.map(({ stderr }) => once(stderr, 'data')));
  await gate.open();

  const told = { exitCode: 0, stderr: expect.stringContaining('Not started yet: 1 other run is under way') };
  expect(await Promise.all(followers)).toMatchObject([told, told]);
});

test('a daemon that is suspended with its supervisor is said to be silent, and can be stopped', async () => {
  const host = await startHost({ env: { SAL_HANG_MS: '2500' } });
  const { pid, supervisor_pid } = await host.daemon();
  process.kill(supervisor_pid, 'SIGSTOP');
  process.kill(pid, 'SIGSTOP');

  expect(await host.json('daemon', 'status')).toMatchObject({ exitCode: 6, daemon: { reason: 'not answering', pid } });

  expect((await host.sal('daemon', 'stop', '--now')).stdout).toBe('Stopped.\n');
  expect([pid, supervisor_pid].map(identityOf)).toEqual([null, null]);
});
