import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { waitForOccurrence } from '../../dist/client/index.js';
import { run, salPath } from './support/host.mjs';
import { beacon, compare, makeTree, medians, timeMs } from './support/measure.mjs';

const watches = 100;
const definitions = 10_000 + watches;
const idleMs = 30_000;
/** A start has work of its own: each watch's first look, and a minute later the day's pass of retention. */
const startMs = 100_000;
const rounds = 5;
/** Long enough to stage the root, as any real schedule has. */
const noticeMs = 15_000;

const trivial = { steps: [{ command: 'true' }] };

function processorMs(pid) {
  const threads = readdirSync(`/proc/${pid}/task`);
  const nanoseconds = threads.map((id) =>
    Number.parseInt(readFileSync(`/proc/${pid}/task/${id}/schedstat`, 'utf8'), 10),
  );
  return nanoseconds.reduce((sum, each) => sum + each, 0) / 1e6;
}

/** Timings of all three kinds, none of them due in the next hours. */
function distantSchedule(index) {
  const hour = (new Date().getUTCHours() + 4 + (index % 16)) % 24;
  const minute = index % 60;
  return [
    { kind: 'interval', every_ms: 86_400_000 + index * 1000 },
    { kind: 'daily', time: `${hour}:${String(minute).padStart(2, '0')}`, timezone: 'UTC' },
    { kind: 'cron', expression: `${minute} ${hour} * * mon-fri`, timezone: 'Europe/London' },
  ][index % 3];
}

function idleTiming(index) {
  return index < watches ? { kind: 'watch', globs: [`**/*.${index}`] } : distantSchedule(index);
}

async function timesOfCommands(state, commands) {
  const sampler = (args) => () =>
    timeMs(() => run(process.execPath, [salPath, ...args, '--state', state], { maxBuffer: 2 ** 26 }));
  const samplers = Object.entries({ ...commands, status: ['status'] }).map(([name, args]) => [name, sampler(args)]);
  return medians(11, Object.fromEntries(samplers));
}

async function unchangedSync({ startHost, scratch }) {
  const file = join(scratch(), 'sal.yaml');
  const entry = (index) =>
    `  job-${index}:\n    every: ${24 + index}h\n    source: in-place\n    command: ./job --number ${index}\n    on_failure: close\n`;
  writeFileSync(file, `schedules:\n${Array.from({ length: 1000 }, (_, index) => entry(index)).join('')}`);
  const { state, stop } = await startHost();
  await run(process.execPath, [salPath, 'schedules', 'sync', file, '--state', state]);
  const { sync, status } = await timesOfCommands(state, { sync: ['schedules', 'sync', file] });
  await stop();
  return compare('Sync 1,000 unchanged schedules', 'ms', sync, '`sal status`', status, { atMost: 5 });
}

async function manySchedules({ startHost, scratch }) {
  const cwd = scratch();
  const filling = await startHost();
  const indexes = Array.from({ length: definitions }).keys();
  const add = async () => {
    for (const index of indexes) {
      const template = { cwd, plan: trivial, source: 'in-place', name: `schedule-${index}` };
      await filling.client.mutate('schedules.add', { ...template, schedule: idleTiming(index) });
    }
  };
  await Promise.all(Array.from({ length: 64 }, add));
  await filling.stop();
  const { pid, stop } = await startHost({ state: filling.state });
  await delay(startMs);
  const before = processorMs(pid);
  const elapsedMs = await timeMs(() => delay(idleMs));
  const ours = (100 * (processorMs(pid) - before)) / elapsedMs;
  const times = await timesOfCommands(filling.state, { health: ['health'], metrics: ['health', '--prometheus'] });
  await stop();
  return [
    { work: 'Idle daemon with 10,000 schedules and 100 watches', ours, unit: '% of a core', atMost: 0.5 },
    compare('`sal health` with those', 'ms', times.health, '`sal status`', times.status, { atMost: 5 }),
    compare('The same with `--prometheus`', 'ms', times.metrics, '`sal status`', times.status, { atMost: 5 }),
  ];
}

async function slotsLostToCapture({ startHost, scratch }) {
  const [small, large] = [scratch(), makeTree(50_000, 10_000)];
  writeFileSync(join(small, 'file.txt'), 'one file\n');
  const { client, stop } = await startHost();
  const schedule = { kind: 'interval', every_ms: 1000, missed: 'skip' };
  const { definition } = await client.mutate('schedules.add', { cwd: small, plan: trivial, name: 'often', schedule });
  await client.mutate('schedules.add', { cwd: large, plan: trivial, name: 'large' });
  await delay(schedule.every_ms);
  const { cursor } = (await client.query('schedules.inspect', { definition_id: 'often' })).definition;
  const { items } = await client.query('schedules.receipts', { definition_id: 'often' });
  await stop();
  const countOf = (why) => items.filter(({ reason }) => reason === why).reduce((sum, { count }) => sum + count, 0);
  const slots = Math.floor((cursor - definition.cursor) / schedule.every_ms);
  const work = `One-second \`skip\` slots missed while 50,000 files are captured`;
  const against = `of ${slots}, and ${countOf('overlap')} skipped for overlap`;
  return { work, ours: countOf('missed'), unit: 'slots', against, atMost: 0 };
}

async function slotToCommand({ startHost, scratch }) {
  const cwd = makeTree(10_000, 10_000);
  const signal = beacon();
  const { client, stop } = await startHost();
  const target = { definition_id: 'large' };
  await client.mutate('schedules.add', { cwd, plan: { steps: [{ command: signal.command }] }, name: 'large' });
  const { ours, copy } = await medians(rounds, {
    async ours(round) {
      const anchor = Date.now() + noticeMs;
      const schedule = { kind: 'interval', anchor, every_ms: 86_400_000 };
      await signal.delayMs(() => client.mutate('schedules.update', { ...target, revision: round + 1, schedule }));
      const lateMs = Date.now() - anchor;
      await waitForOccurrence(client, (await client.query('schedules.occurrences', target)).items[0].id);
      // The root is removed now, which would slow the copy that it is compared with.
      await delay(2000);
      return lateMs;
    },
    copy: () => timeMs(() => run('cp', ['-a', cwd, join(scratch(), 'copy')])),
  });
  await stop();
  return compare('Slot to first command, frozen 10,000-file template', 'ms', ours, '`cp -a`', copy, { atMost: 0.1 });
}

export default async function (bench) {
  const idle = process.platform === 'linux' ? await manySchedules(bench) : [];
  return [...idle, await unchangedSync(bench), await slotsLostToCapture(bench), await slotToCommand(bench)];
}
