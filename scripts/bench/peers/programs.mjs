import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { afterBenchmark } from '../support/host.mjs';

/** Undefined for a program that is not installed. */
export function findProgram(name) {
  const directories = [join(import.meta.dirname, 'programs/bin'), ...process.env.PATH.split(':')];
  return directories.map((directory) => join(directory, name)).find(existsSync);
}

/** Starts a server that is killed after the benchmark, and waits until `probe` stops failing. */
export async function startServer(program, args, env, probe) {
  const server = spawn(program, args, { env: { ...process.env, ...env }, stdio: 'ignore' });
  const exited = once(server, 'exit');
  const stop = async () => {
    server.kill('SIGKILL');
    await exited;
  };
  afterBenchmark(stop);
  for (let tries = 1; ; tries++) {
    try {
      return { pid: server.pid, stop, probed: await probe() };
    } catch (error) {
      if (tries === 300) {
        throw error;
      }
      await delay(100);
    }
  }
}
