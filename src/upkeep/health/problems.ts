import { statfsSync } from 'node:fs';
import { formatBytes, formatCount, formatDuration } from '../../base/quantities.js';
import { shellQuote } from '../../base/shell-words.js';
import type { LedgerFacts, ScheduleFacts } from './facts.js';

export interface Problem {
  kind:
    | 'down'
    | 'unready'
    | 'ledger'
    | 'space'
    | 'notifications'
    | 'backups'
    | 'stopped'
    | 'scope_changed'
    | 'held'
    | 'failed'
    | 'overdue';
  /** The name of the schedule that it is about. */
  schedule?: string;
  message: string;
  remedy: string;
}

const lowShare = 0.05;
const ampleBytes = 1024 ** 3;
const fewInodes = 1000;
export const freeSome = 'See `sal du`, then free space with `sal prune` or `sal cancel --discard ID`.';

export function spaceProblems(state: string): Problem[] {
  const { bavail, bsize, blocks, files, ffree } = statfsSync(state);
  const shortages = [
    bavail < blocks * lowShare &&
      bavail * bsize < ampleBytes &&
      `Only ${formatBytes(bavail * bsize)} of ${formatBytes(blocks * bsize)} is free.`,
    // A filesystem that has no fixed number of inodes reports none.
    files > 0 && ffree < fewInodes && `Only ${ffree} inodes are free.`,
  ];
  return shortages.flatMap((message) => (message ? { kind: 'space', message, remedy: freeSome } : []));
}

export function ledgerProblems(
  { schedules, areNotificationsFailing, areBackupsFailing }: LedgerFacts,
  now: number,
): Problem[] {
  const notifications: Problem = {
    kind: 'notifications',
    message: 'Notifications are not getting through.',
    remedy: 'Run `sal notify test`.',
  };
  const backups: Problem = {
    kind: 'backups',
    message: 'The last scheduled backup failed.',
    remedy: 'See `sal inbox list`.',
  };
  return [
    ...(areNotificationsFailing ? [notifications] : []),
    ...(areBackupsFailing ? [backups] : []),
    ...schedules
      .filter(({ is_active, is_stopped }) => is_active || is_stopped)
      .flatMap((schedule) => scheduleProblems(schedule, now)),
  ];
}

export function isOverdue({ expect_ms, expected_since }: ScheduleFacts, now: number): boolean {
  return expect_ms !== null && expected_since !== null && now >= expected_since + expect_ms;
}

function scheduleProblems(facts: ScheduleFacts, now: number): Problem[] {
  const { name: schedule, held_by, failures, failure_reason, last_id, expect_ms } = facts;
  const problems: Problem[] = [];
  const add = (kind: Problem['kind'], what: string, command: string) =>
    problems.push({
      kind,
      schedule,
      message: `The schedule ${JSON.stringify(schedule)} ${what}.`,
      remedy: `See \`${command}\`.`,
    });
  if (facts.is_stopped) {
    add('stopped', 'was paused by sal, after a restore or a fault', 'sal inbox list');
  }
  if (held_by !== null) {
    add('held', `is held by ${held_by}`, `sal status ${held_by}`);
  }
  if (failures > 0) {
    add(
      'failed',
      `failed ${failures > 1 ? `the last ${formatCount(failures, 'time')}` : 'last time'} (${failure_reason})`,
      `sal logs ${last_id}`,
    );
  }
  if (isOverdue(facts, now)) {
    add(
      'overdue',
      `has had no success in ${formatDuration(expect_ms ?? 0)}`,
      `sal schedules occurrences ${shellQuote(schedule)}`,
    );
  }
  return problems;
}
