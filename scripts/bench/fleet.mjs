import { Fleet, hasSdk } from '../../test/rigs/temporal/fleet.mjs';
import { findProgram } from './peers/programs.mjs';
import { afterBenchmark } from './support/host.mjs';
import { compare } from './support/measure.mjs';

const concurrency = 2;
const runsPerSlot = 10;
/** Long enough that the hosts and the server, which share this machine's cores, are not what is measured. */
const command = 'sleep 3';
const work = (hosts) => `Workflows of \`${command}\` on ${hosts} hosts, two slots each`;

/** When each of some workflows, all started at once, ended. The earliest is first. */
async function endings(fleet, count, step) {
  const runOne = async () => {
    const { occurrence } = await (await fleet.run(step)).result();
    if (occurrence.state !== 'succeeded') {
      throw new Error(occurrence.message);
    }
    return performance.now();
  };
  return (await Promise.all(Array.from({ length: count }, runOne))).sort((left, right) => left - right);
}

/**
 * The sustained rate, from each slot's first result to its last. Before the first, the server is still taking in the
 * backlog, which is a cost of the benchmark's own and grows with the hosts.
 */
function perSecond(times, slots) {
  const mean = (some) => some.reduce((sum, time) => sum + time) / some.length;
  return (times.length - slots) / ((mean(times.slice(-slots)) - mean(times.slice(0, slots))) / 1000);
}

export default async function () {
  const program = findProgram('temporal');
  const rates = {};
  if (program && hasSdk) {
    const fleet = new Fleet();
    afterBenchmark(() => fleet.stop());
    await fleet.start(program);
    for (const hosts of [1, 2, 4]) {
      await Promise.all(Array.from({ length: hosts - fleet.hosts.length }, () => fleet.addHost({ concurrency })));
      // A new worker's first workflow and a new daemon's first run are slow.
      const slots = hosts * concurrency;
      await endings(fleet, slots * 2, 'sleep 0.5');
      rates[hosts] = perSecond(await endings(fleet, slots * runsPerSlot, command), slots);
    }
  }
  return [2, 4].map((hosts) =>
    compare(work(hosts), '/s', rates[hosts], 'one host', rates[1], { atLeast: 0.9 * hosts }),
  );
}
