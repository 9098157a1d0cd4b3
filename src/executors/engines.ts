import { readlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { messageOf, SalError } from '../base/errors.js';
import type { StatePaths } from '../base/state-paths.js';
import { type Confinement, inBubblewrap, type SandboxRules } from './bubblewrap.js';
import type { Launch } from './run-process.js';

export interface Engine extends SandboxRules {
  engine: 'process' | 'bubblewrap';
}

const proofTimeoutMs = 30_000;

export function confinementOf(paths: Pick<StatePaths, 'state' | 'socket'>, root: string, source = root): Confinement {
  return { root, hidden: [paths.state, dirname(paths.socket), source] };
}

/** A launch as its executor carries it out. Finish its environment first: nothing may be added afterwards. */
export function confine(launch: Launch, profile: Engine, confinement: Confinement): Launch {
  return profile.engine === 'process' ? launch : inBubblewrap(launch, profile, confinement);
}

/** Refuses unless a command really runs under this profile, in a process namespace of its own. */
export async function proveExecutor(profile: Engine, confinement?: Confinement): Promise<void> {
  if (profile.engine === 'process') {
    return;
  }
  try {
    await probeSandbox(profile, confinement ?? { root: '/dev/shm', hidden: [] });
  } catch (error) {
    const cause = (error as { stderr?: string }).stderr?.trim().slice(0, 500) || messageOf(error).slice(0, 500);
    const hint = 'It needs Linux, the bubblewrap package, user namespaces, and every path that the profile lists.';
    throw new SalError('invalid_input', `The bubblewrap engine does not work here: ${cause}`, hint);
  }
}

async function probeSandbox(profile: Engine, confinement: Confinement): Promise<void> {
  if (process.platform !== 'linux') {
    throw new Error('it runs only on Linux.');
  }
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` };
  const probe = confine({ argv: ['readlink', '/proc/self/ns/pid'], cwd: '/', env }, profile, confinement);
  const [program = '', ...args] = probe.argv;
  const { execa } = await import('execa');
  const { stdout } = await execa(program, args, {
    env,
    extendEnv: false,
    cleanup: false,
    timeout: proofTimeoutMs,
    killSignal: 'SIGKILL',
  });
  if (!stdout.startsWith('pid:') || stdout === readlinkSync('/proc/self/ns/pid')) {
    throw new Error(`${program} gave the command no process namespace of its own.`);
  }
}
