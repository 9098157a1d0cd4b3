import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { waitForOccurrence } from '../../dist/client/index.js';
import { startPueue } from './peers/pueue.mjs';
import { startTemporal } from './peers/temporal.mjs';
import { defineJob, run, salPath } from './support/host.mjs';
import { beacon, compare, medians, timeMs } from './support/measure.mjs';

const rounds = 31;

export default async function ({ startHost, scratch }) {
  const cwd = scratch();
  writeFileSync(join(cwd, 'file.txt'), 'one file\n');
  const { client, state } = await startHost();
  const typed = (...args) => run(process.execPath, [salPath, ...args, '--state', state]);
  const signal = beacon();

  // A peer that polls would otherwise be sampled at the same point of its period every time.
  const fromRest = async (round, trigger) => {
    await delay(100 + ((round * 137) % 300));
    return signal.delayMs(trigger);
  };
  const triggered = (trigger) => async (round) => {
    const job = await defineJob(client, cwd, { steps: [{ command: signal.command }] });
    const delayMs = await fromRest(round, () => trigger(job.id));
    await waitForOccurrence(client, (await client.query('jobs.inspect', { job_id: job.id })).occurrence.id);
    return delayMs;
  };

  const temporal = await startTemporal();
  const byClient = await medians(rounds, {
    ours: triggered((job_id) => client.mutate('jobs.run', { job_id, key: 'bench', revision: 1 })),
    temporal: temporal && ((round) => fromRest(round, () => temporal.execute(signal.command))),
  });
  await temporal?.stop();

  const pueue = await startPueue();
  const byCommand = await medians(rounds, {
    ours: triggered((job) => typed('jobs', 'run', job, '--key', 'bench', '--revision', '1')),
    pueue: pueue && ((round) => fromRest(round, () => pueue.add(signal.command))),
  });
  await pueue?.stop();

  const whole = await medians(rounds, {
    ours: () => timeMs(() => typed('status')),
    node: () => timeMs(() => run(process.execPath, ['-e', '0'])),
  });
  return [
    compare('Trigger to command running, through the client', 'ms', byClient.ours, 'Temporal', byClient.temporal, {
      atMost: 0.2,
    }),
    compare('`sal jobs run` typed to command running', 'ms', byCommand.ours, 'pueue', byCommand.pueue, { atMost: 0.6 }),
    compare('`sal status`, whole process', 'ms', whole.ours, '`node -e 0`', whole.node, { atMost: 2 }),
  ];
}
