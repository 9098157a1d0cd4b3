import { homedir } from 'node:os';
import { SalError } from './errors.js';
import { askMac, isMac } from './platform.js';
import { realPath } from './state-paths.js';

/*
 * What macOS keeps from a background program. Consent is given to the program that is responsible for a process: to
 * the terminal for a daemon started there, and to Node itself under launchd. So only the daemon can tell what it has.
 */

const guardedInHome = ['Desktop', 'Documents', 'Downloads', 'Library/Mobile Documents', 'Library/CloudStorage'];
const dialogMs = 10_000;

export const keychainRemedy =
  'Log in at the screen, or run `security unlock-keychain`. For unattended work, give the route a key with --secret.';

/** The folder that macOS guards and that holds `path`, which is a real path. A Mac's disk ignores case. */
export function guardedFolderOf(path: string): string | undefined {
  if (!isMac) {
    return undefined;
  }
  const folders = guardedInHome.map((name) => `${realPath(homedir())}/${name}`);
  const folder = folders.find((top) => `${path}/`.toLowerCase().startsWith(`${top}/`.toLowerCase()));
  return folder ?? /^\/Volumes\/[^/]+/.exec(path)?.[0];
}

export function consentRemedy(folder: string): string {
  return `Move the project out of ${folder}, or add ${process.execPath} under System Settings > Privacy & Security > Full Disk Access, and restart the daemon. For a daemon started in a terminal, add the terminal.`;
}

/** A child lists the directory, because the call blocks for as long as macOS shows its question. */
export async function withheldConsent(directory: string): Promise<SalError | undefined> {
  const folder = guardedFolderOf(directory);
  if (!folder) {
    return undefined;
  }
  const { hasTimedOut, stderr } = await askMac('ls', ['-f', `${directory}/`], dialogMs);
  if (!hasTimedOut && !stderr.includes('Operation not permitted')) {
    return undefined;
  }
  const cause = hasTimedOut ? 'is not answering, and may be asking at the screen for' : 'has not given';
  const message = `The daemon can't read ${directory}: macOS ${cause} consent to read ${folder}.`;
  return new SalError('invalid_input', message, consentRemedy(folder));
}

export async function requireConsent(directory: string): Promise<void> {
  const refusal = await withheldConsent(directory);
  if (refusal) {
    throw refusal;
  }
}

/** `security` fails on a locked keychain where it may not ask for the password, and waits where it may. */
export async function isKeychainShut(): Promise<boolean> {
  return isMac && (await askMac('security', ['show-keychain-info'], 3000)).status !== 0;
}

export const shutKeychain = "The daemon can't open the login keychain, where an agent may keep its login.";

/** What works while someone watches, and may fail in the night. */
export async function unattendedWarnings(
  source: string | undefined,
  agent?: { secrets?: string[] },
): Promise<string[]> {
  const folder = source && guardedFolderOf(source);
  const needsLogin = agent !== undefined && !agent.secrets?.length;
  return [
    ...(source && folder ? [`${lapsingConsent(source, folder)} Keep the project outside ${folder}.`] : []),
    ...(needsLogin && (await isKeychainShut()) ? [`${shutKeychain} ${keychainRemedy}`] : []),
  ];
}

export function lapsingConsent(source: string, folder: string): string {
  return `macOS guards ${folder}. The daemon can read ${source} now, but under launchd each release's own Node needs Full Disk Access.`;
}
