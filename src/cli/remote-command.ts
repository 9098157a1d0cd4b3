import { spawn } from 'node:child_process';
import { SalError } from '../base/errors.js';
import { awaitStart, type Remote, sshArguments, versionWarning } from '../client/ssh.js';
import type { Context } from './context.js';
import { outputWriter } from './follow-run.js';

/** The status with which ssh reports a failure of its own. No command of sal has it. */
const sshFailed = 255;

/** Runs a command of the remote `sal` on this process's streams, and exits as it does. */
export async function runRemotely(cli: Context, remote: Remote, args: string[]): Promise<void> {
  const ssh = spawn('ssh', sshArguments(remote, args), { stdio: ['inherit', 'pipe', 'inherit'] });
  process.once('exit', () => ssh.kill());
  // A signal that is left to its default skips that, and ssh would keep the caller's pipes open.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.once(signal, () => {
      ssh.kill();
      process.kill(process.pid, signal);
    });
  }
  const { remoteVersion, output, status } = await awaitStart(ssh, remote);
  const warning = versionWarning(remote.host, remoteVersion);
  cli.warn(warning ? [warning] : []);
  // The remote command sees no terminal, so it is here that a log's escape sequences are made harmless.
  const write = outputWriter();
  for await (const bytes of output) {
    await write(bytes);
  }
  const code = (await status) ?? sshFailed;
  if (code === sshFailed) {
    const message = `The connection to ${remote.host} was lost, and the command may have taken effect.`;
    throw new SalError(
      'acceptance_unknown',
      message,
      'A command that has a --request-id or a --key is safe to repeat.',
    );
  }
  process.exitCode = code;
}
