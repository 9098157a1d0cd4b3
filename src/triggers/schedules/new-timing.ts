import { SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import type { Schedule } from '../../protocol/schedules.js';
import { isGitData } from '../../workspace/ignore-rules.js';
import { firstSightOf } from '../watch/judge.js';
import { getDefinition, requireNotCancelled } from './definitions.js';
import { settleSchedule } from './slots.js';

/** The schedule that a timing is for. */
export interface Subject {
  name: string;
  source: string;
}

/** A timing as it is to be stored. Refuses one that can't work for its schedule. */
export function settleTiming(core: Core, subject: Subject, given: Schedule): Schedule {
  const schedule = settleSchedule(given, core.clock.now());
  requireFittingSource(subject, schedule);
  if (schedule.kind !== 'after') {
    return schedule;
  }
  requireNoCycle(core, [subject.name], schedule.name);
  const leader = getDefinition(core, schedule.name);
  requireNotCancelled(leader);
  requireNoCycle(core, [subject.name], leader.name);
  return { ...schedule, name: leader.name };
}

function requireFittingSource({ source }: Subject, schedule: Schedule): void {
  const globs = schedule.kind === 'watch' ? schedule.globs : [];
  const isBlind = source === 'frozen' || (source.startsWith('git:') && !globs.some(isGitData));
  if (globs.length > 0 && isBlind) {
    const message = `A run on a ${source} source would not see the changes that --watch waits for.`;
    throw new SalError('invalid_input', message, 'Use `--source live` or `--source in-place`.');
  }
}

function requireNoCycle(core: Core, chain: string[], leader: string | null | undefined): void {
  if (leader === chain[0]) {
    const message = `These would start one another for ever: ${[...chain, leader].join(' after ')}.`;
    throw new SalError('invalid_input', message, 'Give one of them another timing.');
  }
  if (leader && !chain.includes(leader)) {
    const sql = `SELECT follows FROM definitions WHERE name = ? AND status <> 'cancelled'`;
    requireNoCycle(core, [...chain, leader], core.ledger.get<{ follows: string | null }>(sql, leader)?.follows);
  }
}

/** What a new timing starts from, so that it doesn't fire at once: the present boot, or the files as they are now. */
export async function firstSight(core: Core, directory: string, schedule?: Schedule | null) {
  if (schedule?.kind !== 'watch') {
    return { seen: schedule && (schedule.kind === 'boot' ? core.clock.bootId() : null), warnings: [] };
  }
  const at = core.clock.now();
  const { digest, files } = await core.files.run('listWatched', { directory, globs: schedule.globs });
  const nothing = `No file in ${directory} matches ${schedule.globs.join(', ')} yet.`;
  return { seen: JSON.stringify(firstSightOf(digest, at)), warnings: files.length === 0 ? [nothing] : [] };
}
