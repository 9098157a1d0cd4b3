import { execFile, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { exitCodes, messageOf, SalError } from '../base/errors.js';
import type { DaemonMessage } from '../protocol/supervision.js';
import { removeTree } from '../storage/durable.js';
import { runtimeFile } from './build-files.js';
import type { Installation } from './installation.js';
import { cliFile } from './lay-out.js';

const timeout = 120_000;

/** How a release's own code is run: as the service's account, with nothing of the caller's environment. */
function asAccount(account: Installation['account']) {
  return { cwd: '/', env: { PATH: '/usr/bin:/bin' }, uid: account?.uid, gid: account?.gid };
}

/** Runs a laid-out copy's command, and its daemon on a new ledger, with the copy's own runtime. */
export async function proveStarts(directory: string, account: Installation['account'], hint: string): Promise<void> {
  const state = mkdtempSync(join(account ? '/tmp' : tmpdir(), 'sal-proof-'));
  const runtime = join(directory, runtimeFile);
  try {
    if (account) {
      chownSync(state, account.uid, account.gid);
    }
    await promisify(execFile)(runtime, [join(directory, cliFile), '--version'], { ...asAccount(account), timeout });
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
  const { status, stdout } = spawnSync(join(release, runtimeFile), args, { ...asAccount(account), timeout });
  if (status === exitCodes.invalid_input) {
    const { message, hint } = JSON.parse(String(stdout)).error;
    throw new SalError('invalid_input', `The service was left as it is, because it would not start. ${message}`, hint);
  }
}

/** The daemon stops when its channel closes, so none is left behind if this process is killed. */
async function startAndStop(runtime: string, args: string[], account: Installation['account']): Promise<void> {
  const daemon = spawn(runtime, args, {
    ...asAccount(account),
    timeout,
    killSignal: 'SIGKILL',
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  let complaints = '';
  let hasListened = false;
  daemon.stderr?.setEncoding('utf8').on('data', (text: string) => {
    complaints += text;
  });
  daemon.on('message', ({ type }: DaemonMessage) => {
    if (type === 'listening') {
      hasListened = true;
      daemon.send({ type: 'stop', now: true });
    }
  });
  const [code, signal] = await once(daemon, 'close');
  if (!hasListened) {
    throw new Error(complaints || `its daemon ended with ${signal ?? code}.`);
  }
}
