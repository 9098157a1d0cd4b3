import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { waitForOccurrence } from '../../dist/client/index.js';
import { fillHistory } from './support/fill-history.mjs';
import { defineJob, run } from './support/host.mjs';
import { beacon, compare, medians, timeMs } from './support/measure.mjs';

const settings = { retention: { maxCount: 10_000_000, maxBytes: 2 ** 50, maxAgeMs: 2 ** 40 } };
const target = { definition_id: 'nightly' };

/** Half of its history is of one schedule, which has since been replaced, and half is of one-shot jobs. */
async function hostWithHistory({ startHost }, cwd, plan, total) {
  const { client, state, stop } = await startHost({ settings });
  const finished = async (reply) => (await waitForOccurrence(client, (await reply).occurrence.id)).occurrence;
  await client.mutate('schedules.add', {
    cwd,
    plan,
    name: 'nightly',
    schedule: { kind: 'interval', every_ms: 2 ** 30 },
  });
  const runs = [
    await finished(client.mutate('jobs.submit', { cwd, plan })),
    await finished(client.mutate('schedules.run', target)),
  ];
  await client.mutate('schedules.replace', target);
  await stop();
  fillHistory(state, runs, total);
  await run('sync');
  return { state, oldest: runs[0] };
}

const query = (method, params) => (host) => timeMs(() => host.client.query(method, params?.(host) ?? {}));

export default async function (bench) {
  const cwd = bench.scratch();
  writeFileSync(join(cwd, 'file.txt'), 'one file\n');
  const signal = beacon();
  const plan = { steps: [{ command: signal.command }] };
  const filled = [await hostWithHistory(bench, cwd, plan, 1000), await hostWithHistory(bench, cwd, plan, 1_000_000)];
  const [small, large] = await Promise.all(filled.map(async (each) => ({ ...each, ...(await bench.startHost(each)) })));

  const triggered = async ({ client }, method, params) => {
    let reply;
    const delayMs = await signal.delayMs(() => (reply = client.mutate(method, params)));
    await waitForOccurrence(client, (await reply).occurrence.id);
    return delayMs;
  };
  const job = async ({ client }) => ({ job_id: (await defineJob(client, cwd, plan)).id, key: 'bench', revision: 1 });
  const restarted = async (host) => {
    await host.stop();
    return timeMs(() => host.sal('daemon', 'start'));
  };
  const works = [
    ['Trigger of a job', 41, async (host) => triggered(host, 'jobs.run', await job(host))],
    ['Trigger of a schedule', 41, (host) => triggered(host, 'schedules.run', target)],
    ['First page of occurrences', 201, query('occurrences.list')],
    ['First page of jobs', 201, query('jobs.list')],
    ['First page of the inbox', 201, query('inbox.list')],
    ["First page of a session's inbox", 201, query('inbox.list', ({ oldest }) => ({ session_id: oldest.session_id }))],
    ['First page of schedules', 201, query('schedules.list')],
    ["First page of a schedule's occurrences", 201, query('schedules.occurrences', () => target)],
    ['Status', 201, query('daemon.overview')],
    ['Restart', 9, restarted],
  ];
  const rows = [];
  for (const [work, rounds, sample] of works) {
    const { few, many } = await medians(rounds, { few: () => sample(small), many: () => sample(large) });
    rows.push(compare(`${work}, with 1,000,000 past occurrences`, 'ms', many, 'with 1,000', few, { atMost: 1.5 }));
  }
  return rows;
}
