import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { SalClient } from '../../../dist/client/index.js';
import { removeTree } from '../../../dist/storage/durable.js';

export const salPath = join(import.meta.dirname, '../../../dist/cli/sal.cjs');
/** The command of another built checkout to compare with, such as the last release. */
export const baseline = process.env.BENCH_BASELINE && resolve(process.env.BENCH_BASELINE, 'dist/cli/sal.cjs');
export const run = promisify(execFile);

const cleanUps = [];

export function afterBenchmark(cleanUp) {
  cleanUps.push(cleanUp);
}

export async function cleanUp() {
  while (cleanUps.length > 0) {
    await cleanUps.pop()();
  }
}

export function scratch() {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'sal-bench-')));
  afterBenchmark(() => removeTree(directory));
  return directory;
}

/** A supervised daemon with full durability, on a new state directory unless one is given. */
export async function startHost({ settings, state = join(scratch(), 'state'), program = salPath } = {}) {
  const sal = (...args) =>
    run(process.execPath, [program, ...args, '--state', state, '--json'], { maxBuffer: Infinity });
  mkdirSync(state, { recursive: true, mode: 0o700 });
  if (settings) {
    writeFileSync(join(state, 'config.json'), JSON.stringify(settings));
  }
  const { daemon } = JSON.parse((await sal('daemon', 'start')).stdout);
  const client = new SalClient({ state });
  const stop = async () => {
    client.close();
    await sal('daemon', 'stop', '--now');
  };
  afterBenchmark(stop);
  return { client, program, state, sal, stop, pid: daemon.pid, supervisorPid: daemon.supervisor_pid };
}

/** An idle job. */
export async function defineJob(client, cwd, plan) {
  const { session } = await client.mutate('sessions.create', { cwd });
  const { task } = await client.mutate('tasks.create', { session_id: session.id, plan });
  return (await client.mutate('jobs.create', { task_id: task.id, revision: 1 })).job;
}
