import Database from 'better-sqlite3';
import { statePaths } from '../../dist/base/state-paths.js';
import { waitForOccurrence } from '../../dist/client/index.js';
import { launchChromium, startWeb } from './support/browser.mjs';
import { fillHistory } from './support/fill-history.mjs';
import { afterBenchmark, salPath } from './support/host.mjs';
import { compare, median, medians, timeMs } from './support/measure.mjs';

const settings = { retention: { maxCount: 100_000 } };

const finished = async (client, reply) => (await waitForOccurrence(client, (await reply).occurrence.id)).occurrence;

async function served({ startHost }, state) {
  const host = await startHost({ settings, state });
  const web = await startWeb([process.execPath, salPath], ['--state', host.state]);
  afterBenchmark(web.stop);
  return { ...host, ...web };
}

/** All of its runs lie in the last day, and so on the timeline. */
async function busyState({ startHost, scratch }) {
  const { client, state, stop } = await startHost({ settings });
  const template = { cwd: scratch(), plan: { steps: [{ command: 'true' }] } };
  const runs = [];
  for (let index = 0; index < 200; index++) {
    const schedule = { kind: 'interval', every_ms: 1_800_000 };
    const { definition } = await client.mutate('schedules.add', { ...template, name: `schedule-${index}`, schedule });
    runs.push(await finished(client, client.mutate('schedules.run', { definition_id: definition.id })));
  }
  await stop();
  fillHistory(state, runs, 10_000);
  const database = new Database(statePaths(state).ledger);
  const earlier = ['created_at', 'started_at', 'ended_at', 'resolved_at'].map(
    (at) => `${at} = ${at} - seq % 50 * 1700000`,
  );
  database.exec(`UPDATE occurrences SET ${earlier}`).close();
  return state;
}

/** Gives the CPU time that a page's main thread has used, which other work on the machine hardly changes. */
async function cpuClock(page) {
  const session = await page.context().newCDPSession(page);
  await session.send('Performance.enable');
  return async () => {
    const { metrics } = await session.send('Performance.getMetrics');
    return 1000 * metrics.find(({ name }) => name === 'ThreadTime').value;
  };
}

/** From the start of the navigation, with nothing cached, to the frame that has the timeline. */
async function openingMs(browser, { url }, selector, cpuTimes = []) {
  const page = await browser.newPage();
  const cpuMs = await cpuClock(page);
  await page.goto(url, { waitUntil: 'commit' });
  const drawnAt = await page.waitForFunction((wanted) => document.querySelector(wanted) && performance.now(), selector);
  cpuTimes.push(await cpuMs());
  return drawnAt.jsonValue().finally(() => page.close());
}

/** The 95th percentile of 300 frames, each scrolled by a notch of a wheel. */
function slowFrameMs(frame) {
  return frame.evaluate(async (element) => {
    const lengths = [];
    element.scrollTop = element.scrollHeight / 2;
    for (let last = await new Promise(requestAnimationFrame); lengths.length < 300; element.scrollTop += 100) {
      const now = await new Promise(requestAnimationFrame);
      lengths.push(now - last);
      last = now;
    }
    return lengths.sort((a, b) => a - b)[285];
  });
}

const large = String.raw`for n in $(seq 1000); do seq -f 'export const value%g = compute("text", 1);' 40 > $n.js; done
  seq -f "$(printf '\033[32mok\033[0m') test %g passed, and here is some more text to fill the line" 300000 | head -c 16700000`;

export default async function (bench) {
  const [busy, idle] = [await served(bench, await busyState(bench)), await served(bench)];
  const browser = await launchChromium();
  afterBenchmark(() => browser.close());
  const cpuTimes = [];
  const { full, empty } = await medians(7, {
    full: () => openingMs(browser, busy, '.lane .mark', cpuTimes),
    empty: () => openingMs(browser, idle, '.empty'),
  });
  const work = 'The overview, with 10,000 runs and 200 schedules';
  const rows = [
    { work, ours: full, unit: 'ms', atMost: 1000 },
    compare('The same', 'ms', full, 'an empty host', empty),
    { work: 'The same, CPU time', ours: median(cpuTimes), unit: 'ms' },
  ];

  const submitted = idle.client.mutate('jobs.submit', { cwd: bench.scratch(), plan: { steps: [{ command: large }] } });
  const { id } = await finished(idle.client, submitted);
  const page = await browser.newPage();
  await page.goto(idle.url);
  const cpuMs = await cpuClock(page);
  for (const [what, tab, selector] of [
    ['A 16 MiB log', 'log', '.log[aria-busy=false]'],
    ['A diff of 1,000 files', 'diff', '.patch:has(.diff-row)'],
  ]) {
    const ours = await timeMs(() =>
      page.goto(`${idle.origin}/runs/${id}/${tab}`).then(() => page.waitForSelector(selector)),
    );
    rows.push({ work: `${what}, opened`, ours, unit: 'ms' });
    const before = await cpuMs();
    const slowMs = await slowFrameMs(page.locator(selector));
    rows.push({ work: `${what}, a slow frame of scrolling`, ours: slowMs, unit: 'ms', atMost: 34 });
    rows.push({ work: `${what}, CPU time of a frame`, ours: ((await cpuMs()) - before) / 300, unit: 'ms' });
  }
  return rows;
}
