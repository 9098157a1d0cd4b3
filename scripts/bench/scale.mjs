import { waitForOccurrence } from '../../dist/client/index.js';
import { defineJob, run } from './support/host.mjs';
import { beacon, compare, makeTree, peakMegabytes, settleMachine, timeMs } from './support/measure.mjs';

/** Linear is 10. The margin is for caches that hold the small tree and not the large. */
const linear = { atMost: 12 };

async function captureAndProvision({ startHost }, files) {
  const source = makeTree(files, 2000);
  const signal = beacon();
  const { client, stop } = await startHost();
  let job;
  settleMachine(files / 100);
  const capture = await timeMs(async () => {
    job = await defineJob(client, source, { steps: [{ command: signal.command }] });
  });
  settleMachine(files / 100);
  const provision = await signal.delayMs(() =>
    client.mutate('jobs.run', { job_id: job.id, key: 'bench', revision: 1 }),
  );
  await stop();
  return { capture, provision };
}

/** How far a job raises the daemon's peak memory over that of a trivial one. */
async function addedMemory({ startHost, scratch }, work, cwd, command) {
  const { client, pid, stop } = await startHost();
  const runJob = async (cwd, command) => {
    const accepted = await client.mutate('jobs.submit', { cwd, plan: { steps: [{ command }] } });
    const { occurrence } = await waitForOccurrence(client, accepted.occurrence.id);
    if (occurrence.state !== 'succeeded') {
      throw new Error(occurrence.message);
    }
  };
  await runJob(scratch(), 'true');
  const before = peakMegabytes(pid);
  await runJob(cwd, command);
  const ours = peakMegabytes(pid) - before;
  await stop();
  return { work, ours, unit: 'MB', atMost: 100 };
}

export default async function (bench) {
  const [small, large] = [await captureAndProvision(bench, 10_000), await captureAndProvision(bench, 100_000)];
  const rows = [
    compare('Capture 100,000 files', 'ms', large.capture, '10,000 files', small.capture, linear),
    compare('Provision 100,000 files', 'ms', large.provision, '10,000 files', small.provision, linear),
  ];
  if (process.platform !== 'linux') {
    return rows;
  }
  const withFile = bench.scratch();
  await run('sh', ['-c', 'head -c 2147483648 /dev/urandom > large'], { cwd: withFile });
  return [
    ...rows,
    await addedMemory(
      bench,
      'Memory added by a 2 GB file: captured, provisioned, changed and saved',
      withFile,
      'echo >> large',
    ),
    await addedMemory(bench, 'Memory added by a 1 GB log', bench.scratch(), 'yes | head -c 1073741824'),
  ];
}
