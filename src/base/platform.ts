/*
 * What differs between Linux and macOS. No other module asks Node which of them it runs on. With SAL_MAC_TOOLS, a
 * directory of stand-ins for the programs below, tests take the Mac's paths on Linux.
 */

const standIns = process.env.SAL_MAC_TOOLS;

export const isMac = process.platform === 'darwin' || Boolean(standIns);

/** The kernel that Node was built for, which no stand-in changes. */
export const nativeTarget = `${process.platform}-${process.arch}`;

/** PATH_MAX. */
export const longestPath = isMac ? 1024 : 4096;

/** Each by its own path, so that no PATH chooses it. */
const macTools = {
  caffeinate: '/usr/bin/caffeinate',
  ls: '/bin/ls',
  lsof: '/usr/sbin/lsof',
  mount: '/sbin/mount',
  perl: '/usr/bin/perl',
  pmset: '/usr/bin/pmset',
  ps: '/bin/ps',
  'sandbox-exec': '/usr/bin/sandbox-exec',
  security: '/usr/bin/security',
  sw_vers: '/usr/bin/sw_vers',
  sysctl: '/usr/sbin/sysctl',
};

export type MacTool = keyof typeof macTools;

export function macTool(name: MacTool): string {
  return standIns ? `${standIns}/${name}` : macTools[name];
}

export interface ToolAnswer {
  /** Null if it could not be started, or was ended. */
  status: number | null;
  hasTimedOut: boolean;
  stdout: string;
  stderr: string;
}

/** Never rejects. The time limit is for a program that waits behind a dialog which nobody is there to answer. */
export function askMac(name: MacTool, args: string[], timeout = 10_000): Promise<ToolAnswer> {
  const { execFile } = process.getBuiltinModule('node:child_process');
  const env = { LC_ALL: 'C', HOME: process.env.HOME };
  return new Promise((resolve) => {
    const options = { env, timeout, killSignal: 'SIGKILL', maxBuffer: 2 ** 28 } as const;
    const child = execFile(macTool(name), args, options, (error, stdout, stderr) => {
      const status = typeof error?.code === 'string' ? null : child.exitCode;
      resolve({ status, hasTimedOut: child.killed, stdout, stderr });
    });
  });
}
