import { homedir, tmpdir, userInfo } from 'node:os';

export const definingVariable = /^(PATH|LANG|LANGUAGE|LC_\w+)$/;

let account: Record<string, string> | undefined;

/** The part of an environment that a job takes from whoever defines it. */
export function definingEnvironment(from: NodeJS.ProcessEnv = process.env): Record<string, string> {
  const kept = Object.entries(from).filter(([name]) => definingVariable.test(name));
  return { PATH: '/usr/local/bin:/usr/bin:/bin', ...(Object.fromEntries(kept) as Record<string, string>) };
}

/** The part that every command takes from the account that the daemon runs as. */
export function accountEnvironment(): Record<string, string> {
  account ??= { HOME: homedir(), USER: userName(), TMPDIR: tmpdir() };
  return account;
}

/** A container may run under a uid that has no entry in the password file. */
function userName(): string {
  try {
    return userInfo().username;
  } catch {
    return process.env.USER ?? String(process.getuid?.());
  }
}
