import { join } from 'node:path';
import Database from 'better-sqlite3';
import { better, defineQueue } from 'plainjob';
import { SalClient } from '../../dist/client/index.js';
import { baseline } from './support/host.mjs';
import { compare, medians, timeMs } from './support/measure.mjs';
import { makeNodes } from './support/nodes.mjs';

const callers = 16;
const cycles = 3200;
const report = { summary: 'Fine.', confidence: 1, safety: { injectionDetected: false, contentQuality: 'clean' } };

export default async function measure({ startHost, scratch }) {
  const host = await startHost({});
  return [
    ...(await measureCycles(host, scratch)),
    await measureClaims(host, scratch),
    ...(await measureDrain(startHost, scratch)),
  ];
}

async function measureCycles({ state }, scratch) {
  const cwd = scratch();
  const nodes = makeNodes(cwd, 200);
  const clients = Array.from({ length: callers }, () => new SalClient({ state }));

  async function call(client, action, take) {
    for (let index = take(); index < cycles; index = take()) {
      await client.mutate('queue.submit', { cwd, action, node: nodes[index % nodes.length] });
      const { entry } = await client.mutate('queue.claim', { cwd });
      await client.mutate('queue.record', { entry_id: entry.id, nonce: entry.nonce, status: 'completed', report });
    }
  }

  const ours = (action) => () => {
    let taken = 0;
    return rateOf(() => Promise.all(clients.map((client) => call(client, action, () => taken++))));
  };
  const rates = await medians(3, {
    local: ours('outline'),
    prompt: ours('summarize'),
    peer: () => plainjobRate(scratch()),
  });
  for (const client of clients) {
    client.close();
  }
  const row = (work, rate, target) => compare(work, 'a second', rate, 'plainjob, synchronous=FULL', rates.peer, target);
  return [
    row('Submit, claim and record, 16 callers', rates.local, { atLeast: 0.6 }),
    row('The same, with a synced job file for each', rates.prompt),
  ];
}

async function rateOf(work) {
  return cycles / ((await timeMs(work)) / 1000);
}

async function plainjobRate(directory) {
  const database = new Database(join(directory, 'plainjob.db'));
  const queue = defineQueue({ connection: better(database) });
  // After `defineQueue`, which sets NORMAL.
  database.pragma('synchronous = FULL');
  const rate = await rateOf(() => {
    for (let index = 0; index < cycles; index++) {
      queue.add('outline', { index });
      queue.markJobAsDone(queue.getAndMarkJobAsProcessing('outline').id);
    }
  });
  queue.close();
  return rate;
}

async function measureDrain(startHost, scratch) {
  async function drainer(program) {
    const { sal } = await startHost({ program });
    const cwd = scratch();
    makeNodes(cwd, 1000);
    return async () => {
      await sal('queue', 'submit', 'outline', '--all', '--cwd', cwd);
      return timeMs(() => sal('queue', 'run', '--all', '--cwd', cwd));
    };
  }

  if (!baseline) {
    return [];
  }
  const { ours, theirs } = await medians(5, { ours: await drainer(), theirs: await drainer(baseline) });
  return [compare('Drain 1,000 local actions', 'ms', ours, 'the baseline', theirs, { atMost: 1 })];
}

async function measureClaims({ client }, scratch) {
  /** Each claim is followed by a submission, so that the queue keeps its length. */
  async function claimer(nodeCount, queued) {
    const cwd = scratch();
    const [node] = makeNodes(cwd, nodeCount);
    const submission = { cwd, action: 'outline', force: true };
    for (let count = 0; count < queued; count += nodeCount) {
      await client.mutate('queue.submit_all', submission);
    }
    return async () => {
      const elapsedMs = await timeMs(() => client.mutate('queue.claim', { cwd }));
      await client.mutate('queue.submit', { ...submission, node });
      return elapsedMs;
    };
  }

  const { few, many } = await medians(301, { few: await claimer(100, 100), many: await claimer(2000, 100_000) });
  return compare('Claim with 100,000 queued', 'ms', many, '100 queued', few, { atMost: 1.25 });
}
