import { chownSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa, execaSync } from 'execa';
import { exitCodes, messageOf, SalError } from '../base/errors.js';
import type { DaemonMessage } from '../protocol/supervision.js';
import { removeTree } from '../storage/durable.js';
import { runtimeFile } from './build-files.js';
import type { Installation } from './installation.js';
import { cliFile } from './lay-out.js';

const timeout = 120_000;

/** How a release's own code is run: as the service's account, with nothing of the caller's environment. */
function asAccount(account: Installation['account']) {
  return { cwd: '/', env: { PATH: '/usr/bin:/bin' }, extendEnv: false, uid: account?.uid, gid: account?.gid, timeout };
}

/** Runs a laid-out copy's command, and its daemon on a new ledger, with the copy's own runtime. */
export async function proveStarts(directory: string, account: Installation['account'], hint: string): Promise<void> {
  const state = mkdtempSync(join(account ? '/tmp' : tmpdir(), 'sal-proof-'));
  const runtime = join(directory, runtimeFile);
  try {
    if (account) {
      chownSync(state, account.uid, account.gid);
    }
    await execa(runtime, [join(directory, cliFile), '--version'], asAccount(account));
    await startAndStop(runtime, [join(directory, 'dist/daemon/main.js'), state], account);
  } catch (error) {
    throw new SalError('damaged', `The copy of sal does not start: ${messageOf(error).trim()}`, hint);
  } finally {
    removeTree(state);
  }
}

/** A running daemon makes do with its last valid settings, and the next one would not start. */
export function requireAcceptsSettings(release: string, { state, account }: Installation): void {
  const args = [join(release, cliFile), '--state', state, '--json', 'config', 'list'];
  const { exitCode, stdout } = execaSync(join(release, runtimeFile), args, { ...asAccount(account), reject: false });
  if (exitCode === exitCodes.invalid_input) {
    const { message, hint } = JSON.parse(stdout).error;
    throw new SalError('invalid_input', `The service was left as it is, because it would not start. ${message}`, hint);
  }
}

/** The daemon stops when its channel closes, so none is left behind if this process is killed. */
async function startAndStop(runtime: string, args: string[], account: Installation['account']): Promise<void> {
  const options = { ipc: true, serialization: 'json', killSignal: 'SIGKILL', reject: false } as const;
  const daemon = execa(runtime, args, { ...asAccount(account), ...options });
  daemon.on('message', (message) => isListening(message) && daemon.send({ type: 'stop', now: true }));
  const { ipcOutput, stderr, signal, exitCode, originalMessage } = await daemon;
  if (!ipcOutput.some(isListening)) {
    throw new Error(stderr || originalMessage || `its daemon ended with ${signal ?? exitCode}.`);
  }
}

function isListening(message: unknown): boolean {
  return (message as DaemonMessage).type === 'listening';
}
