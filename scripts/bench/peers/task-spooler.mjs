import { afterBenchmark, run, scratch } from '../support/host.mjs';
import { findProgram } from './programs.mjs';

export async function startTaskSpooler() {
  const program = findProgram('tsp');
  if (!program) {
    return undefined;
  }
  const home = scratch();
  const env = { PATH: process.env.PATH, TMPDIR: home, TS_SOCKET: `${home}/socket` };
  await run(program, ['-S', '2'], { env });
  afterBenchmark(() => run(program, ['-K'], { env }));
  const loop = 'for job in $(seq "$1"); do "$0" true >/dev/null; done; "$0" -w';
  return { runMany: (count) => run('sh', ['-c', loop, program, String(count)], { env }) };
}
