import { accessSync, constants, existsSync, lstatSync, readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { codeOf, SalError } from '../base/errors.js';
import { nearestExisting, statePaths } from '../base/state-paths.js';
import { type Installation, installationAt, installationFor, markerOf, prefixPaths } from './installation.js';
import { pinnableBuild } from './pins.js';
import { presentTarget } from './targets.js';
import { renderUnit } from './units.js';

/** Everything that can be refused before anything changes. */
export function requireInstallable(wanted: Installation, existing: Installation | undefined): void {
  pinnableBuild(presentTarget(), process.execPath);
  for (const directory of [wanted.prefix, wanted.state, dirname(wanted.unit)]) {
    requireWritable(directory, wanted);
  }
  requireUsableAccount(wanted);
  requireStateApart(wanted);
  if (existing) {
    requireSamePlacement(wanted, existing);
  } else {
    requireVacant(wanted);
  }
}

function requireWritable(directory: string, { account }: Installation): void {
  const nearest = nearestExisting(directory);
  if (!statSync(nearest).isDirectory()) {
    throw new SalError('invalid_input', `Can't make ${directory}: ${nearest} is not a directory.`, 'Choose another.');
  }
  try {
    // Anyone may look at what root would install.
    accessSync(nearest, account && process.getuid?.() !== 0 ? constants.F_OK : constants.W_OK);
  } catch (error) {
    const hint = 'Choose directories of your own, or use --system --user NAME as root.';
    throw new SalError('not_allowed', `Can't write to ${nearest} (${codeOf(error)}).`, hint);
  }
}

function requireUsableAccount({ account, state }: Installation): void {
  if (account && account.uid < 0) {
    throw new SalError('invalid_input', `There is no account ${account.name}.`, 'Create it first.');
  }
  const owner = statSync(state, { throwIfNoEntry: false })?.uid;
  if (account && owner !== undefined && owner !== account.uid) {
    const hint = 'Change its owner, or choose another with --state.';
    throw new SalError('not_allowed', `${state} does not belong to ${account.name}.`, hint);
  }
}

function requireStateApart({ prefix, state }: Installation): void {
  const serving = installationFor(statePaths(state));
  if (serving && serving.prefix !== prefix) {
    const hint = 'Leave out --prefix to upgrade it, or run `sal host uninstall` first.';
    throw new SalError('conflict', `${state} is served by the installation in ${serving.prefix}.`, hint);
  }
  if (lstatSync(markerOf(state), { throwIfNoEntry: false })?.isSymbolicLink() === false) {
    const message = `${markerOf(state)} exists, and is not part of an installation.`;
    throw new SalError('conflict', message, 'Move it away, or choose another --state.');
  }
  if (Object.values(prefixPaths(prefix)).some((path) => `${state}/`.startsWith(`${path}/`))) {
    throw new SalError('invalid_input', `${state} would be removed with the installation.`, 'Choose another --state.');
  }
}

function requireSamePlacement(wanted: Installation, existing: Installation): void {
  const fields = ['prefix', 'state', 'platform', 'name', 'account'] as const;
  const other = fields.find((field) => !isDeepStrictEqual(wanted[field], existing[field]));
  if (other) {
    const value = other === 'account' ? (existing.account?.name ?? "none, as a user's own service") : existing[other];
    throw new SalError(
      'conflict',
      `The installation in ${wanted.prefix} has another ${other}: ${value}.`,
      'Run `sal host uninstall` first, or choose another --prefix and --name.',
    );
  }
}

/** Uninstalling removes these paths, so none may be somebody else's. */
function requireVacant(wanted: Installation): void {
  const { prefix, unit } = wanted;
  const { lock, record, ...own } = prefixPaths(prefix);
  const taken = Object.values(own).find((path) => lstatSync(path, { throwIfNoEntry: false }));
  if (taken && !installationAt(prefix)) {
    throw new SalError('conflict', `${taken} exists, and is not part of an installation.`, 'Choose another --prefix.');
  }
  // The same text is the unit of this very prefix, which was deleted by hand.
  if (existsSync(unit) && readFileSync(unit, 'utf8') !== renderUnit(wanted)) {
    const hint = 'Uninstall that service, or give this one another --name.';
    throw new SalError('conflict', `${unit} belongs to another installation.`, hint);
  }
}
