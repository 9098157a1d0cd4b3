import { readlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { messageOf, SalError } from '../base/errors.js';
import { isMac } from '../base/platform.js';
import type { StatePaths } from '../base/state-paths.js';
import { inBubblewrap } from './bubblewrap.js';
import type { Confinement, SandboxRules } from './confinement.js';
import type { Launch } from './run-process.js';
import { inSeatbelt } from './seatbelt.js';
import { probeSeatbelt } from './seatbelt-probe.js';

export interface Engine extends SandboxRules {
  engine: 'process' | 'bubblewrap' | 'seatbelt';
}

const proofTimeoutMs = 30_000;

const sandboxes = {
  bubblewrap: {
    confine: inBubblewrap,
    probe: probeBubblewrap,
    needs: 'It needs Linux, the bubblewrap package, user namespaces, and every path that the profile lists.',
  },
  seatbelt: {
    confine: inSeatbelt,
    probe: probeSeatbelt,
    needs: 'It needs macOS, a daemon that is in no sandbox itself, and every path that the profile lists.',
  },
};

export function confinementOf(paths: Pick<StatePaths, 'state' | 'socket'>, root: string, source = root): Confinement {
  return { root, hidden: [paths.state, dirname(paths.socket), source] };
}

/** A launch as its executor carries it out. Finish its environment first: nothing may be added afterwards. */
export function confine(launch: Launch, profile: Engine, confinement: Confinement): Launch {
  return profile.engine === 'process' ? launch : sandboxes[profile.engine].confine(launch, profile, confinement);
}

/** Refuses unless a command really runs under this profile, and is confined by it. */
export async function proveExecutor(profile: Engine, confinement?: Confinement): Promise<void> {
  if (profile.engine === 'process') {
    return;
  }
  try {
    await sandboxes[profile.engine].probe(profile, confinement, proofTimeoutMs);
  } catch (error) {
    const cause = (error as { stderr?: string }).stderr?.trim().slice(0, 500) || messageOf(error).slice(0, 500);
    const hint = sandboxes[profile.engine].needs;
    throw new SalError('invalid_input', `The ${profile.engine} engine does not work here: ${cause}`, hint);
  }
}

async function probeBubblewrap(rules: SandboxRules, given: Confinement | undefined, timeout: number): Promise<void> {
  if (isMac) {
    throw new Error('it runs only on Linux. On a Mac, use "seatbelt".');
  }
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` };
  const confinement = given ?? { root: '/dev/shm', hidden: [] };
  const probe = inBubblewrap({ argv: ['readlink', '/proc/self/ns/pid'], cwd: '/', env }, rules, confinement);
  const [program = '', ...args] = probe.argv;
  const { execa } = await import('execa');
  const { stdout } = await execa(program, args, {
    env,
    extendEnv: false,
    cleanup: false,
    timeout,
    killSignal: 'SIGKILL',
  });
  if (!stdout.startsWith('pid:') || stdout === readlinkSync('/proc/self/ns/pid')) {
    throw new Error(`${program} gave the command no process namespace of its own.`);
  }
}
