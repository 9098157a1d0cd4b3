import { homedir, userInfo } from 'node:os';
import { join, resolve } from 'node:path';
import { SalError } from '../base/errors.js';
import { isMac } from '../base/platform.js';
import { printable } from '../base/printable.js';
import { realPath, statePaths, typedPath } from '../base/state-paths.js';
import {
  type Installation,
  installationAt,
  installationFor,
  type Platform,
  releaseOf,
  serviceName,
  unitName,
} from './installation.js';
import { ask } from './service.js';

export interface PlacementOptions {
  prefix?: string;
  /** The state directory, if `--state` or SAL_STATE names one. */
  state?: string;
  system?: boolean;
  user?: string;
  name?: string;
  platform?: Platform;
}

const systemPrefix = '/opt/sal';

/** Where things would go. What the options leave open follows the installation that is there, or the defaults. */
export function choosePlacement(options: PlacementOptions): { wanted: Installation; existing?: Installation } {
  if (Boolean(options.system) !== (options.user !== undefined)) {
    throw new SalError('invalid_input', 'A system service needs both --system and --user NAME.');
  }
  const prefix = choosePrefix(options);
  const found = installationAt(prefix);
  const existing = found && releaseOf(found, 'current') ? found : undefined;
  const platform = options.platform ?? existing?.platform ?? (isMac ? 'launchd' : 'systemd');
  const name = options.name ?? existing?.name ?? 'sal';
  const account = options.user === undefined ? (existing?.account ?? null) : findAccount(options.user);
  const state = statePaths(options.state || existing?.state || (account ? systemState() : undefined)).state;
  const isSameService = existing?.platform === platform && existing.name === name && !existing.account === !account;
  const unit = isSameService
    ? existing.unit
    : resolve(unitDirectory(platform, account !== null), unitName(platform, name));
  const wanted: Installation = { version: 1, prefix, state, platform, name, unit, account };
  requireWritableInUnit(wanted);
  return { wanted, existing };
}

/** The installation that a command such as `sal host stop` is about. */
export function findInstallation(options: Pick<PlacementOptions, 'prefix' | 'state'>): Installation {
  const paths = statePaths(options.state);
  const installation = options.prefix ? installationAt(typedPath(options.prefix)) : installationFor(paths);
  if (!installation) {
    const place = options.prefix ? `in ${typedPath(options.prefix)}` : `for ${paths.state}`;
    const hint = 'Install one with `sal host install`, or name another with --prefix or --state.';
    throw new SalError('not_found', `No service is installed ${place}.`, hint);
  }
  return installation;
}

export function requireAuthority({ account, prefix }: Installation): void {
  if (account && process.getuid?.() !== 0) {
    throw new SalError('not_allowed', `Only root can change the system service in ${prefix}.`, 'Use sudo.');
  }
}

function choosePrefix({ prefix, state, system }: PlacementOptions): string {
  if (prefix) {
    return realPath(typedPath(prefix));
  }
  const serving = installationFor(statePaths(state || (system ? systemState() : undefined)));
  const dataHome = process.env.XDG_DATA_HOME || join(homedir(), '.local', 'share');
  // Root's upgrade of the system service must not become a second service of root's own.
  const isUpgrade = !serving && !state && process.getuid?.() === 0 && installationAt(systemPrefix) !== undefined;
  return serving?.prefix ?? realPath(system || isUpgrade ? systemPrefix : resolve(dataHome, 'sal'));
}

function systemState(): string {
  return isMac ? '/Library/Application Support/sal' : '/var/lib/sal';
}

function unitDirectory(platform: Platform, isSystem: boolean): string {
  if (platform === 'launchd') {
    return isSystem ? '/Library/LaunchDaemons' : join(homedir(), 'Library', 'LaunchAgents');
  }
  const configHome = process.env.XDG_CONFIG_HOME || join(homedir(), '.config');
  return isSystem ? '/etc/systemd/system' : join(configHome, 'systemd', 'user');
}

/** An account that this machine lacks has the ids -1: its unit can be printed, and not installed. */
function findAccount(name: string): NonNullable<Installation['account']> {
  if (!/^[A-Za-z_][\w.-]*$/.test(name)) {
    const hint = `Give a login name, such as ${userInfo().username}.`;
    throw new SalError('invalid_input', `${JSON.stringify(name)} is not the name of an account.`, hint);
  }
  const [uid = -1, gid = -1] = ['-u', '-g'].map((flag) => {
    const { ok, output } = ask(['id', flag, name]);
    return ok ? Number(output) : -1;
  });
  return { name, uid, gid };
}

function requireWritableInUnit({ prefix, state, name }: Installation): void {
  if (!serviceName.test(name)) {
    const hint = 'Use up to 64 letters, digits, dashes and underscores.';
    throw new SalError('invalid_input', `${JSON.stringify(name)} can't be the name of a service.`, hint);
  }
  if (prefix.includes('\\')) {
    throw new SalError('invalid_input', `Node can't load from ${prefix}, which has a backslash.`, 'Choose another.');
  }
  const unusable = [prefix, state].find((path) => printable(path) !== path);
  if (unusable) {
    const message = `${JSON.stringify(unusable)} has a control character, which a unit can't hold.`;
    throw new SalError('invalid_input', message, 'Choose another directory.');
  }
}
