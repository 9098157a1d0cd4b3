import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { Duplex, PassThrough, type Readable, type Writable } from 'node:stream';
import { type ErrorRecord, SalError } from '../base/errors.js';
import { protocolVersion, version } from '../base/installation.js';

/** A `sal` on another host. */
export interface Remote {
  host: string;
  bin: string;
  state: string | null;
}

/** The first line that `sal bridge` prints. */
export interface BridgeGreeting {
  protocol?: number;
  error?: ErrorRecord;
}

/** These outrank the user's configuration. */
const fixedOptions = [
  'ForwardAgent=no',
  'ForwardX11=no',
  'ClearAllForwardings=yes',
  'Tunnel=no',
  'RequestTTY=no',
  'RemoteCommand=none',
  'ServerAliveInterval=10',
];

/** For an ssh that has nobody to ask for a password. */
export const unattended = ['BatchMode=yes', 'ConnectTimeout=15'];

/** The mark sets sal's output apart from what a login script prints, and proves that the command has started. */
const mark = 'sal-remote-version:';
const announcement = new RegExp(`${mark}(.*)\n`);
const remoteScript = `version=$("$0" --version </dev/null) && echo "${mark}$version" && exec "$0" "$@"`;
const mostPreambleBytes = 64 * 1024;

export function remoteOf(host: string, bin: string, state?: string): Remote {
  if (!/^[\w[][\w.@:%+/[\]-]*$/.test(host)) {
    const hint = 'Give a name from your SSH configuration, HOST, or USER@HOST.';
    throw new SalError('invalid_input', `${JSON.stringify(host)} is not an SSH destination.`, hint);
  }
  if (/^(-|~|$)/.test(bin) || state?.startsWith('~')) {
    const hint = 'Give absolute paths, as they are on that host.';
    throw new SalError('invalid_input', `--remote-bin and --state can't be empty, or begin with "-" or "~".`, hint);
  }
  return { host, bin, state: state ?? null };
}

/** The login shell reads the command first. With backslashes outside the quotes, fish reads it as sh does. */
function quoteForLoginShell(word: string): string {
  return `'${word.replace(/['\\]/g, "'\\$&'")}'`;
}

export function sshArguments({ host, bin, state }: Remote, args: string[], options: string[] = []): string[] {
  const command = ['/bin/sh', '-c', remoteScript, bin, ...(state === null ? [] : ['--state', state]), ...args];
  const flags = [...fixedOptions, ...options].flatMap((option) => ['-o', option]);
  return [...flags, '--', host, command.map(quoteForLoginShell).join(' ')];
}

/** Reads a stream to the end of a pattern's first match, and leaves the rest in it. Null if there is none. */
async function readThrough(stream: Readable, pattern: RegExp): Promise<RegExpExecArray | null> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
    bytes = Buffer.concat([bytes, chunk]);
    const match = pattern.exec(bytes.toString('latin1'));
    if (match) {
      stream.unshift(bytes.subarray(match.index + match[0].length));
      return match;
    }
    if (bytes.length > mostPreambleBytes) {
      break;
    }
  }
  return null;
}

type SshProcess = ChildProcessByStdio<Writable | null, Readable, Readable | null>;

/** Waits until the remote `sal` has started. Until then, nothing can have been committed. */
export async function awaitStart(ssh: SshProcess, { host, bin }: Remote) {
  let complaint = '';
  ssh.stderr?.on('data', (chunk) => {
    complaint = `${complaint}${chunk}`.slice(-500);
  });
  ssh.on('error', (error) => {
    complaint = `Can't run ssh: ${error.message}.`;
  });
  const status = new Promise<number | null>((resolve) => ssh.once('close', resolve));
  // Node discards what is unread in a child's output when it exits, unless that output is piped somewhere.
  const output = ssh.stdout.pipe(new PassThrough());
  ssh.stdout.once('close', () => output.end());
  const announced = await readThrough(output, announcement);
  if (announced) {
    return { remoteVersion: announced[1] ?? '', output, status };
  }
  if (!output.readableEnded) {
    ssh.kill();
    ssh.stdout.destroy();
  }
  const code = await status;
  const [what, hint] =
    code === null || code === 255 || code < 0
      ? [`Can't reach ${host} over SSH.`, `Check that \`ssh ${host} true\` works.`]
      : [`Can't run ${bin} on ${host}.`, 'Check --remote-bin, and that `node` is on the PATH of an SSH command there.'];
  throw new SalError('unreachable', `${what} ${complaint.trim().split('\n').at(-1)}`.trim(), hint);
}

export function versionWarning(host: string, remoteVersion: string): string | null {
  return remoteVersion === version
    ? null
    : `Version mismatch: sal is ${remoteVersion} on ${host}, and ${version} here.`;
}

/** Opens streams to a remote daemon, for `SalClient`. Each is one `ssh`, which ends with it. */
export class SshLink {
  /** Set when the two sides differ, but can work together. */
  warning: string | null = null;
  /** Whether ssh may ask for a password on the terminal. */
  mayPrompt = true;

  constructor(readonly remote: Remote) {}

  readonly open = async (): Promise<Duplex> => {
    const options = this.mayPrompt ? [] : unattended;
    const ssh = spawn('ssh', sshArguments(this.remote, ['--json', 'bridge'], options));
    const end = () => void ssh.kill();
    process.once('exit', end);
    ssh.once('close', () => process.off('exit', end));
    ssh.stdin.on('error', end);
    try {
      const { remoteVersion, output } = await awaitStart(ssh, this.remote);
      this.warning = versionWarning(this.remote.host, remoteVersion);
      this.#requireBridge((await readThrough(output, /.*\n/))?.[0]);
      return Duplex.from({ readable: output, writable: ssh.stdin }).once('close', end);
    } catch (error) {
      end();
      throw error;
    }
  };

  #requireBridge(line: string | undefined): void {
    const { host } = this.remote;
    if (line === undefined && this.warning === null) {
      throw new SalError('unreachable', `The connection to ${host} was lost.`);
    }
    const { protocol, error }: BridgeGreeting = line?.startsWith('{') ? JSON.parse(line) : {};
    if (error && error.code !== 'invalid_input') {
      throw SalError.fromRecord({ ...error, message: `${host}: ${Buffer.from(error.message, 'latin1')}` });
    }
    if (protocol !== protocolVersion) {
      const message = `${this.warning ?? `Version mismatch with ${host}.`} They speak different protocols.`;
      throw new SalError('version_mismatch', message, 'Install the same version on both.');
    }
  }
}
