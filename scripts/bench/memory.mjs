import { setTimeout as delay } from 'node:timers/promises';
import { waitForOccurrence } from '../../dist/client/index.js';
import { startServer } from './peers/programs.mjs';
import { startPueue } from './peers/pueue.mjs';
import { startTemporal } from './peers/temporal.mjs';
import { compare, residentMegabytes } from './support/measure.mjs';

/** Long enough for the daemon to end its idle threads. */
const restMs = 30_000;

/** Each has run one command, and then rested. */
export default async function ({ startHost, scratch }) {
  const { client, pid, supervisorPid } = await startHost();
  const { occurrence } = await client.mutate('jobs.submit', { cwd: scratch(), plan: { steps: [{ command: 'true' }] } });
  await waitForOccurrence(client, occurrence.id);
  const node = await startServer(process.execPath, ['-e', 'setInterval(() => {}, 1e6)'], {}, () => {});
  const [pueue, temporal] = [await startPueue(), await startTemporal()];
  await pueue?.add('true');
  await delay(restMs);
  const ours = await residentMegabytes(pid, supervisorPid);
  const row = async (against, pids, target) =>
    compare(
      'Idle memory, supervisor and daemon',
      'MB',
      ours,
      against,
      pids && (await residentMegabytes(...pids)),
      target,
    );
  return [
    await row('an idle Node', [node.pid], { atMost: 3 }),
    await row('pueue', pueue?.pids),
    await row('Temporal with a worker', temporal?.pids),
  ];
}
