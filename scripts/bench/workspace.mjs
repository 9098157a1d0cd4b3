import { join } from 'node:path';
import { waitForOccurrence } from '../../dist/client/index.js';
import { defineJob, run } from './support/host.mjs';
import { beacon, compare, makeTree, median, settleMachine, timeMs } from './support/measure.mjs';

const rounds = 7;

/** Capture and provisioning, as a client sees them: defining a job, and from its trigger to its first command. */
export default async function ({ startHost, scratch }) {
  const source = makeTree(10_000, 15_000);
  const signal = beacon();
  const plan = { steps: [{ command: signal.command }] };
  const samples = { copy: [], capture: [], again: [], provision: [] };
  const sample = async (name, measure) => {
    settleMachine();
    samples[name].push(await measure());
  };
  for (let round = 0; round < rounds; round++) {
    const copy = join(scratch(), 'copy');
    await sample('copy', () => timeMs(() => run('sh', ['-c', 'cp -a "$0" "$1" && sync -f "$1"', source, copy])));
    const { client, stop } = await startHost();
    await defineJob(client, scratch(), plan);
    await sample('capture', () => timeMs(() => defineJob(client, source, plan)));
    let job;
    await sample('again', () =>
      timeMs(async () => {
        job = await defineJob(client, source, plan);
      }),
    );
    let accepted;
    await sample('provision', () =>
      signal.delayMs(async () => {
        accepted = await client.mutate('jobs.run', { job_id: job.id, key: 'bench', revision: 1 });
      }),
    );
    await waitForOccurrence(client, accepted.occurrence.id);
    await stop();
  }
  const row = (work, name, atMost) =>
    compare(work, 'ms', median(samples[name]), '`cp -a` and `sync -f`', median(samples.copy), { atMost });
  return [
    row('Capture 10,000 files, 150 MB', 'capture', 1.25),
    row('Capture them again, unchanged', 'again', 0.25),
    row('Provision them', 'provision', 1.25),
  ];
}
