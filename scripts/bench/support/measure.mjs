import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { closeSync, constants, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { afterBenchmark, run, scratch } from './host.mjs';

export function median(values) {
  return values.toSorted((left, right) => left - right)[Math.floor(values.length / 2)];
}

export async function timeMs(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The median of each sampler. They take turns, so that a slow minute of the machine is slow for all. */
export async function medians(rounds, samplers) {
  const present = Object.entries(samplers).filter(([, sample]) => sample);
  const samples = Object.fromEntries(present.map(([name]) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, sample] of present) {
      samples[name].push(await sample(round));
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values)]));
}

/**
 * Flushes earlier writes, then uses and frees some memory. A virtual machine pays several times more for a page that it
 * has not used lately, which would favour whoever runs just after something was deleted.
 */
export function settleMachine(megabytes = 512) {
  execFileSync('sync');
  execFileSync(process.execPath, ['-e', `Buffer.alloc(${megabytes} * 2 ** 20, 1)`]);
}

/** A row of the report. Without `theirs`, the peer is reported as missing. */
export function compare(work, unit, ours, against, theirs, target = {}) {
  const ratio = theirs === undefined ? undefined : ours / theirs;
  return { work, unit, ours, against, theirs, ratio, missing: theirs === undefined, ...target };
}

/** The resident memory of some processes together. */
export async function residentMegabytes(...pids) {
  const { stdout } = await run('ps', ['-o', 'rss=', '-p', pids.join(',')]);
  return stdout.split('\n').reduce((sum, kilobytes) => sum + Number(kilobytes), 0) / 1024;
}

/** Linux only. */
export function peakMegabytes(pid) {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}

/** Files of random bytes, fifty to a directory, most of them small and a few large, averaging `meanBytes`. */
export function makeTree(files, meanBytes) {
  const top = scratch();
  for (let index = 0; index < files; index++) {
    const directory = join(top, `package-${Math.floor(index / 500)}`, `module-${Math.floor(index / 50)}`);
    const size = index % 20 === 0 ? meanBytes * 12.4 : meanBytes * 0.4;
    mkdirSync(directory, { recursive: true });
    writeFileSync(join(directory, `file-${index}.js`), randomBytes(Math.round(size)));
  }
  execFileSync('sync');
  return top;
}

/** A shell command that tells this process that it is running. */
export function beacon() {
  const path = join(scratch(), 'beacon');
  execFileSync('mkfifo', [path]);
  const reader = new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
  const keepOpen = openSync(path, 'w');
  afterBenchmark(() => {
    reader.destroy();
    closeSync(keepOpen);
  });
  return {
    command: `echo > ${path}`,
    /** From the call of `trigger` until the command runs. */
    async delayMs(trigger) {
      const heard = new Promise((resolve) => reader.once('data', () => resolve(performance.now())));
      const start = performance.now();
      const [end] = await Promise.all([heard, trigger()]);
      return end - start;
    },
  };
}
