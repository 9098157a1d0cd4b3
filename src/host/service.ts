import { execaSync } from 'execa';
import { SalError } from '../base/errors.js';
import { commandText } from '../base/shell-words.js';

/** A unit, as systemd or launchd knows it. */
export interface Service {
  /** Why the service manager can't be asked, and what to do about it. Undefined if it answers. */
  unreachable(): SalError | undefined;
  /** Has it start at boot or login. */
  enable(): void;
  disable(): void;
  /** Has the service manager read a unit that was changed or removed. */
  reload(): void;
  start(): void;
  stop(): Promise<void>;
  state(): { enabled: boolean; active: boolean };
  /** When the service will not be running although it is enabled. */
  caveat(): string | undefined;
}

export function ask([program = '', ...args]: string[], env = process.env): { ok: boolean; output: string } {
  const { failed, stdout, stderr, originalMessage } = execaSync(program, args, {
    env,
    extendEnv: false,
    reject: false,
  });
  return { ok: !failed, output: ((failed ? originalMessage || stderr || stdout : stdout) ?? '').trim() };
}

export function order(command: string[], env = process.env): void {
  const { ok, output } = ask(command, env);
  if (!ok) {
    throw new SalError('unreachable', `\`${commandText(command)}\` failed: ${output}`);
  }
}
