import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { waitForOccurrence } from '../../dist/client/index.js';
import { startPueue } from './peers/pueue.mjs';
import { startTaskSpooler } from './peers/task-spooler.mjs';
import { startTemporal } from './peers/temporal.mjs';
import { compare, medians, timeMs } from './support/measure.mjs';

const jobs = 1000;
/** The slow peers get fewer, to keep the run short. Their rate only falls with more. */
const fewerJobs = 100;
/** Callers stay ahead of the two slots, as a queue of accepted work would. */
const callers = 16;

async function perSecond(count, work) {
  return count / ((await timeMs(() => work(count))) / 1000);
}

function inParallel(lanes, one) {
  return async (count) => {
    let left = count;
    const lane = async () => {
      while (left-- > 0) {
        await one();
      }
    };
    await Promise.all(Array.from({ length: lanes }, lane));
  };
}

export default async function ({ startHost, scratch }) {
  const cwd = scratch();
  writeFileSync(join(cwd, 'file.txt'), 'one file\n');
  const { client, stop } = await startHost({ settings: { concurrency: 2 } });
  const runJob = async () => {
    const accepted = await client.mutate('jobs.submit', { cwd, plan: { steps: [{ command: 'true' }] } });
    const { occurrence } = await waitForOccurrence(client, accepted.occurrence.id);
    if (occurrence.state !== 'succeeded') {
      throw new Error(occurrence.message);
    }
  };
  const spawnOne = () => once(spawn('/bin/sh', ['-c', 'true'], { stdio: 'ignore' }), 'exit');
  const { ours, bare } = await medians(3, {
    bare: () => perSecond(jobs, inParallel(2, spawnOne)),
    ours: () => perSecond(jobs, inParallel(callers, runJob)),
  });
  await stop();

  const spooler = await startTaskSpooler();
  const spooled = spooler && (await perSecond(jobs, spooler.runMany));
  const pueue = await startPueue();
  const addThenDrain = (count) => inParallel(2, () => pueue.add('true'))(count).then(pueue.drain);
  const queued = pueue && (await perSecond(fewerJobs, addThenDrain));
  await pueue?.stop();
  const temporal = await startTemporal();
  const executed =
    temporal &&
    (await perSecond(
      fewerJobs,
      inParallel(callers, () => temporal.execute('true')),
    ));
  await temporal?.stop();

  const row = (against, theirs, target) =>
    compare('One-command jobs, two at a time', '/s', ours, against, theirs, target);
  return [
    row('a bare Node spawn loop', bare, { atLeast: 0.25 }),
    row('pueue', queued),
    row('Temporal', executed),
    row('task-spooler (not durable)', spooled),
  ];
}
