import { SalError } from '../base/errors.js';
import { formatCount } from '../base/quantities.js';
import { readSettings } from '../core/settings/settings-file.js';
import { hasLedger, readLedger } from '../storage/read-ledger.js';
import { outdatedSchedules } from '../upkeep/health/outdated.js';
import type { Context } from './context.js';

const schedulesNamed = 10;

/** Follows each edit of the settings. Returns the warnings that it has printed. */
export async function settingsChanged(cli: Context): Promise<string[]> {
  // A daemon that is down reads the file when it starts.
  await cli.query('daemon.reload', {}).catch(() => {});
  const warnings = blockedSchedules(cli);
  cli.warn(warnings);
  return warnings;
}

function blockedSchedules({ ownPaths: paths }: Context): string[] {
  try {
    const problems = hasLedger(paths)
      ? readLedger(paths, (database) => outdatedSchedules(database, readSettings(paths.settings), true))
      : [];
    const more = problems.length - schedulesNamed;
    return [
      ...problems.slice(0, schedulesNamed).map(({ message, remedy }) => `${message} ${remedy}`),
      ...(more > 0 ? [`${formatCount(more, 'more schedule')} will block too. See \`sal schedules list\`.`] : []),
    ];
  } catch (error) {
    // The change is made, and may be part of a repair.
    return [`It is not known whether this blocks a schedule. ${SalError.from(error).message}`];
  }
}
