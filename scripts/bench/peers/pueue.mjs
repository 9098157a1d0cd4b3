import { run, scratch } from '../support/host.mjs';
import { findProgram, startServer } from './programs.mjs';

export async function startPueue() {
  const [client, daemon] = [findProgram('pueue'), findProgram('pueued')];
  if (!client || !daemon) {
    return undefined;
  }
  const home = scratch();
  const env = { PATH: process.env.PATH, HOME: home, XDG_RUNTIME_DIR: home };
  const pueue = (...args) => run(client, args, { env, cwd: home });
  const { pid, stop } = await startServer(daemon, [], env, () => pueue('parallel', '2'));
  return { pids: [pid], stop, add: (command) => pueue('add', '--', command), drain: () => pueue('wait', '--quiet') };
}
