import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { execa } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { scratchDirectory } from '../support/files.ts';
import { needs } from '../support/needs.ts';

const env = { PATH: '/usr/bin:/usr/sbin:/bin:/sbin' };
const asTester = ['setpriv', '--reuid=4242', '--regid=4242', '--clear-groups', 'env', '-C', '/home/tester'];
const testerVariables = ['HOME=/home/tester', 'USER=tester', 'XDG_RUNTIME_DIR=/run/user/4242'];

/** A booted systemd that goes when the test ends, with `root` and `tester` to run commands in it. */
export async function bootSystemd(context, stick) {
  needs(context, 'linux', 'root', 'unshare', 'nsenter', 'setpriv', 'systemctl');
  const script = join(import.meta.dirname, 'systemd-guest.sh');
  const keeper = spawn('bash', [script, scratchDirectory(), stick], { env, stdio: ['pipe', 'pipe', 'inherit'] });
  const ended = once(keeper, 'exit');
  onTestFinished(async () => {
    keeper.stdin.end();
    await ended;
  });
  const { value: line } = await createInterface(keeper.stdout)[Symbol.asyncIterator]().next();
  expect(line, 'The guest did not boot.').toBeDefined();
  const [init, group] = line.split(' ');
  expect(readlinkSync(`/proc/${init}/ns/pid`)).not.toBe(readlinkSync('/proc/self/ns/pid'));
  const guest = {
    root: new Visitor(init, group, []),
    tester: new Visitor(init, group, [...asTester, ...testerVariables]),
    /** The name by which the test's own process reaches a path of the guest. */
    reach: (path) => `/proc/${init}/root${path}`,
  };
  const userManager = async () => (await guest.tester.run('systemctl', '--user', 'is-active', 'default.target')).stdout;
  await expect.poll(userManager, { timeout: 60_000 }).toBe('active');
  return guest;
}

class Visitor {
  #enter;

  /** systemd answers only processes that are in its own tree of control groups. */
  constructor(init, group, wrapper) {
    const joinGroup = ['-c', 'echo $$ > "$0/visitors/cgroup.procs" && exec "$@"', group];
    const namespaces = ['--mount', '--pid', '--net', '--uts', '--ipc', '--cgroup', '--root', '--wd'];
    this.#enter = [...joinGroup, 'nsenter', '--target', init, ...namespaces, ...wrapper];
  }

  run(...argv) {
    return execa('sh', [...this.#enter, ...argv.map(String)], { env, extendEnv: false, reject: false });
  }

  /** The output of a command that must exit 0. */
  async ok(...argv) {
    const { exitCode, stdout, stderr } = await this.run(...argv);
    expect(exitCode, `${argv.join(' ')}\n${stdout}\n${stderr}`).toBe(0);
    return stdout;
  }
}
