import { join } from 'node:path';
import { waitForOccurrence } from '../../dist/client/index.js';
import { makeBuiltProject } from './support/built-project.mjs';
import { baseline, defineJob, run, scratch, startHost } from './support/host.mjs';
import { beacon, compare, makeTree, median, settleMachine, timeMs } from './support/measure.mjs';

/** Capture and provisioning, as a client sees them: defining a job, and from its trigger to its first command. */
export default async function () {
  return [...(await againstCopy(makeTree(10_000, 15_000))), ...(await againstBaseline(makeBuiltProject()))];
}

async function againstCopy(source) {
  const rounds = [];
  for (let round = 0; round < 7; round++) {
    const target = join(scratch(), 'copy');
    const copy = await settledMs(() => run('sh', ['-c', 'cp -a "$0" "$1" && sync -f "$1"', source, target]));
    rounds.push({ copy, ...(await sampleHost(source)) });
  }
  const row = (work, name, atMost) =>
    compare(work, 'ms', medianOf(rounds, name), '`cp -a` and `sync -f`', medianOf(rounds, 'copy'), { atMost });
  return [
    row('Capture 10,000 files, 150 MB', 'capture', 1.25),
    row('Capture them again, unchanged', 'again', 0.25),
    row('Provision them', 'provision', 1.25),
  ];
}

async function againstBaseline(source) {
  const [ours, theirs] = [[], []];
  for (let round = 0; round < 15; round++) {
    ours.push(await sampleHost(source));
    if (baseline) {
      theirs.push(await sampleHost(source, baseline));
    }
  }
  const row = (work, name) =>
    compare(work, 'ms', medianOf(ours, name), 'The baseline', medianOf(theirs, name), { atMost: 1.1 });
  return [
    row('Capture a virtualenv and a CMake build', 'capture'),
    row('Capture them again, unchanged', 'again'),
    row('Provision them', 'provision'),
  ];
}

/** One time of each kind, on a new host. */
async function sampleHost(source, program) {
  const signal = beacon();
  const plan = { steps: [{ command: signal.command }] };
  const { client, stop } = await startHost({ program });
  await defineJob(client, scratch(), plan);
  let job;
  const define = async () => {
    job = await defineJob(client, source, plan);
  };
  const capture = await settledMs(define);
  const again = await settledMs(define);
  let accepted;
  settleMachine();
  const provision = await signal.delayMs(async () => {
    accepted = await client.mutate('jobs.run', { job_id: job.id, key: 'bench', revision: 1 });
  });
  await waitForOccurrence(client, accepted.occurrence.id);
  await stop();
  return { capture, again, provision };
}

function settledMs(work) {
  settleMachine();
  return timeMs(work);
}

function medianOf(samples, name) {
  return median(samples.map((sample) => sample[name]));
}
