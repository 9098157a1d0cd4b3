import { writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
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

  // Each is timed from when the command before it is let go, so it includes the end of that run.
  const gate = join(scratch(), 'gate');
  await run('mkfifo', [gate]);
  const waiting = beacon();
  const first = { steps: [{ command: `${waiting.command}; cat ${gate}` }] };
  const second = { steps: [{ command: signal.command }] };
  await client.mutate('schedules.add', { cwd, plan: first, name: 'first' });
  await client.mutate('schedules.add', {
    cwd,
    plan: second,
    name: 'second',
    schedule: { kind: 'after', name: 'first' },
  });
  const locked = (plan) => client.mutate('jobs.submit', { cwd, plan: { ...plan, locks: ['bench'] } });
  const handOver = async (round, idOfSecond) => {
    const delayMs = await fromRest(round, () => writeFile(gate, ''));
    await waitForOccurrence(client, await idOfSecond());
    return delayMs;
  };
  const chained = await medians(rounds, {
    trigger: triggered((job_id) => client.mutate('jobs.run', { job_id, key: 'bench', revision: 1 })),
    async lock(round) {
      await waiting.delayMs(() => locked(first));
      const { occurrence } = await locked(second);
      return handOver(round, () => occurrence.id);
    },
    async after(round) {
      await waiting.delayMs(() => client.mutate('schedules.run', { definition_id: 'first' }));
      return handOver(
        round,
        async () => (await client.query('schedules.occurrences', { definition_id: 'second' })).items[0].id,
      );
    },
  });

  const whole = await medians(rounds, {
    ours: () => timeMs(() => typed('status')),
    node: () => timeMs(() => run(process.execPath, ['-e', '0'])),
  });
  return [
    compare('Trigger to command running, through the client', 'ms', byClient.ours, 'Temporal', byClient.temporal, {
      atMost: 0.15,
    }),
    compare('`sal jobs run` typed to command running', 'ms', byCommand.ours, 'pueue', byCommand.pueue, { atMost: 0.6 }),
    compare("A lock holder's exit to the next command", 'ms', chained.lock, 'A trigger', chained.trigger, {
      atMost: 2,
    }),
    compare('An exit to the command `--after` it', 'ms', chained.after, 'A trigger', chained.trigger, { atMost: 2 }),
    compare('`sal status`, whole process', 'ms', whole.ours, '`node -e 0`', whole.node, { atMost: 2 }),
  ];
}
