import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { shellQuote } from '../../dist/base/shell-words.js';
import { seededRandom } from '../torture/random.mjs';
import { audit } from './audit.mjs';

/** After this long with no workflow ending, those that are left count as lost in silence. */
const stallMs = 180_000;

const faults = {
  async worker({ host, lostHosts, lostAfterMs, report }) {
    const killedAt = performance.now();
    await host.killWorker();
    await host.startWorker();
    const awayMs = performance.now() - killedAt;
    // On a starved machine a mere restart can take that long.
    if (awayMs > lostAfterMs) {
      report(`It was away for ${Math.round(awayMs / 1000)} s, so its host counts as lost.`);
      lostHosts.push(host.id);
    }
  },
  daemon: ({ host }) => host.killDaemon(),
  async server({ fleet }) {
    await fleet.killServer();
    await fleet.startServer();
  },
  /** Away until its runs are given up: a heartbeat's timeout, a retry, and then the wait for its worker. */
  async host({ host, lostHosts, lostAfterMs }) {
    lostHosts.push(host.id);
    await host.killWorker();
    await host.stopDaemon();
    await delay(lostAfterMs + 25_000);
    await host.startWorker();
  },
};

/** How a workflow ended, however often the server dies meanwhile. */
async function endingOf(handle, signal) {
  while (!signal.aborted) {
    try {
      return { result: await handle.result() };
    } catch (error) {
      if (error.name === 'WorkflowFailedError') {
        return { failure: error.cause };
      }
      await delay(200);
    }
  }
}

function readWitness(path) {
  const lines = readFileSync(path, 'utf8').split('\n').slice(0, -1);
  return lines.map((line) => line.split(' ')).map(([event, workflow, occurrence]) => ({ event, workflow, occurrence }));
}

/** Runs workflows on a fleet through the faults that are named, which are spread evenly over the work. */
export async function runTrial(
  fleet,
  { workflows, faults: names, seed = 1, lostAfterMs = 120_000, report = () => {} },
) {
  const random = seededRandom(seed, 0);
  const hosts = fleet.hosts.filter(({ id }) => id);
  const witness = join(fleet.directory, 'witness');
  writeFileSync(witness, '');
  const endings = Array.from({ length: workflows }, (_, index) => ({ workflow: `trial-${index}` }));
  const [news, over, lostHosts] = [new EventTarget(), new AbortController(), []];
  let ended = 0;
  const untilEnded = async (count) => {
    while (ended < count) {
      await once(news, 'ended', { signal: AbortSignal.timeout(stallMs) });
    }
  };

  const start = async (ending) => {
    const note = (event) => `echo ${event} ${ending.workflow} $SAL_OCCURRENCE_ID >> ${shellQuote(witness)}`;
    const command = `${note('began')}; sleep ${(300 + random.below(1200)) / 1000}; ${note('ended')}`;
    const handle = await fleet.run(command, { workflowId: ending.workflow, options: { lostAfterMs } });
    endingOf(handle, over.signal).then((how) => {
      Object.assign(ending, how);
      ended++;
      news.dispatchEvent(new Event('ended'));
    });
  };
  try {
    for (const [index, name] of names.entries()) {
      // Each fault has a wave of its own, or the other hosts would use up the work while an earlier one lasts.
      const [from, to] = [index, index + 1].map((wave) => Math.floor((wave * workflows) / names.length));
      await Promise.all(endings.slice(from, to).map(start));
      await untilEnded(Math.min(ended + 1, to));
      await delay(random.below(300));
      report(`${to} have started and ${ended} ended. Killing a ${name}.`);
      await faults[name]({ fleet, host: random.pick(hosts), lostHosts, lostAfterMs, report });
    }
    await untilEnded(workflows);
  } catch (error) {
    if (error.name !== 'AbortError') {
      throw error;
    }
  } finally {
    over.abort();
  }

  const ledgers = hosts.map(async (host) => (await host.runs()).map((run) => ({ ...run, host: host.id })));
  const runs = (await Promise.all(ledgers)).flat();
  const outcomes = {};
  for (const { result, failure } of endings) {
    const outcome = result ? (result.occurrence.reason ?? result.occurrence.state) : (failure?.type ?? 'none');
    outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
  }
  const perHost = hosts.map(({ id }) => endings.filter(({ result }) => result?.host === id).length);
  return { outcomes, perHost, violations: audit({ endings, notes: readWitness(witness), runs, lostHosts }) };
}
