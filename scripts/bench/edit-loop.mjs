import { execFileSync } from 'node:child_process';
import { appendFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { diskUse } from '../../dist/storage/disk-use.js';
import { findProgram } from './peers/programs.mjs';
import { baseline, run, scratch, startHost } from './support/host.mjs';
import { compare, makeTree, median, medians, peakMegabytes, settleMachine, timeMs } from './support/measure.mjs';

const projectRoot = join(import.meta.dirname, '../..');
/** The first is the project's own. Together they are well over 20,000 files. */
const packageTrees = ['node_modules', 'test/rigs/agents/node_modules', 'scripts/bench/peers/node_modules'];

/** The whole of `sal run -- true`, as a person in an edit loop waits for it. */
export default async function () {
  const source = makeRealTree();
  return [...(await afterAnEdit(source)), await firstRun(source), ...(await atTenTimes())];
}

/** A clone of this repository, with its installed packages. */
function makeRealTree() {
  const top = join(scratch(), 'project');
  execFileSync('git', ['clone', '-q', '--no-local', projectRoot, top]);
  for (const tree of packageTrees) {
    execFileSync('cp', ['-a', join(projectRoot, tree), join(top, tree)]);
  }
  return top;
}

function shell(script, ...args) {
  settleMachine();
  return timeMs(() => run('sh', ['-ec', script, ...args]));
}

function runAfterEdit({ program, state }, source, file) {
  appendFileSync(join(source, file), '\n');
  settleMachine();
  return timeMs(() => run(process.execPath, [program, 'run', '--state', state, '--cwd', source, '--', 'true']));
}

async function afterAnEdit(source) {
  const host = await startHost();
  const stored = () => diskUse(join(host.state, 'packs')) + diskUse(join(host.state, 'artifacts'));
  const [mirror, copies] = [scratch(), scratch()];
  const sync = () => shell('rsync -a --delete "$0/" "$1" && sync -f "$1"', source, mirror);
  await runAfterEdit(host, source, 'README.md');
  const hasRsync = findProgram('rsync') && (await sync());
  const [before, rounds] = [stored(), 7];
  const times = await medians(rounds, {
    ours: () => runAfterEdit(host, source, 'README.md'),
    copy: (round) => shell('cp -a "$0" "$1" && sync -f "$1"', source, join(copies, `copy-${round}`)),
    rsync: hasRsync && sync,
    worktree: (round) =>
      shell(
        'git -C "$0" worktree add -q --detach "$1" && sync -f "$1"',
        join(copies, `copy-${round}`),
        join(copies, `tree-${round}`),
      ),
  });
  await host.stop();
  const files = execFileSync('sh', ['-c', 'find . -type f | wc -l'], { cwd: source, encoding: 'utf8' }).trim();
  const row = (against, theirs, target) =>
    compare(`A run after editing one of ${files} files`, 'ms', times.ours, against, theirs, target);
  return [
    row('`cp -a` and `sync -f`', times.copy, { atMost: 0.4 }),
    row('`rsync -a --delete`', times.rsync),
    row('`git worktree add`, which has no ignored files', times.worktree),
    compare('Growth of the store', 'kB', (stored() - before) / rounds / 1000, 'The tree', diskUse(source) / 1000, {
      atMost: 0.01,
    }),
  ];
}

async function firstRun(source) {
  const sample = (program) => async () => {
    const host = await startHost({ program });
    const elapsedMs = await runAfterEdit(host, source, 'README.md');
    await host.stop();
    return elapsedMs;
  };
  const { ours, theirs } = await medians(3, { ours: sample(), theirs: baseline && sample(baseline) });
  return compare('The first run', 'ms', ours, 'The baseline', theirs, { atMost: 1 });
}

async function atTenTimes() {
  const [small, large] = [await sampleSize(20_000), await sampleSize(200_000)];
  const row = (work, unit, name) => compare(work, unit, large[name], '20,000 files', small[name], { atMost: 12 });
  return [row('A run after editing one of 200,000 files', 'ms', 'ms'), row("The daemon's peak memory", 'MB', 'peak')];
}

async function sampleSize(files) {
  const source = makeTree(files, 500);
  const host = await startHost();
  const times = [];
  for (let round = 0; round < 4; round++) {
    times.push(await runAfterEdit(host, source, 'notes'));
    while (readdirSync(join(host.state, 'roots')).length > 0) {
      await delay(50);
    }
  }
  const peak = peakMegabytes(host.pid);
  await host.stop();
  return { ms: median(times.slice(1)), peak };
}
