import { printable } from '../../base/printable.js';
import { formatCount } from '../../base/quantities.js';
import { checkPlan } from '../check-plan.js';
import type { Context } from '../context.js';
import { declarationsOf } from './declaration.js';
import { inEntry, readScheduleFile } from './read.js';

/** All of `sync`'s checks that need no daemon. */
export async function checkScheduleFile(cli: Context, name: string): Promise<void> {
  const file = await readScheduleFile(name);
  const schedules = (await declarationsOf(file, file.entries)).map(
    ({ file: _path, entry_digest, timing_digest, leader_is_declared, name, plan, ...rest }) => {
      try {
        return { name, ...rest, plan: checkPlan(plan, file.name, cli.paths) };
      } catch (error) {
        throw inEntry(file, name, error);
      }
    },
  );
  cli.print(
    { schedules },
    () => `${printable(name)} is valid, and declares ${formatCount(schedules.length, 'schedule')}.`,
  );
}
