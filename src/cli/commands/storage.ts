import type { Command } from 'commander';
import { printable } from '../../base/printable.js';
import { formatBytes, parseDuration } from '../../base/quantities.js';
import { nextCommands, sections, stateCell, table } from '../../display/format.js';
import type { PruneReport } from '../../protocol/storage.js';
import type { RootUse, Usage } from '../../upkeep/retention/usage.js';
import { action, lazily } from '../context.js';
import { freeSpace } from '../free-space.js';
import { mutating, wholeNumber } from '../options.js';

interface PruneOptions {
  dryRun?: boolean;
  olderThan?: number;
  keep?: number;
  requestId?: string;
}

const nearlyFullBytes = 1024 * 1024;

export function addStorageCommands(program: Command): void {
  program
    .command('du')
    .description('Show what takes space in the state directory')
    .action(
      action(async (cli) => {
        const { measureUsage } = await import('../../upkeep/retention/usage.js');
        cli.print({ usage: measureUsage(cli.ownPaths) }, ({ usage }) => describeUsage(usage));
      }),
    );

  mutating(program, 'prune')
    .description('Remove old results, logs and unused artifacts. Nothing unresolved is touched')
    .option('--dry-run', 'only say what would go')
    .option('--older-than <duration>', 'in place of the setting retention.maxAgeMs, such as 7d', parseDuration)
    .option('--keep <count>', 'in place of the setting retention.maxCount', wholeNumber)
    .action(
      action(async (cli, { dryRun, olderThan, keep, requestId }: PruneOptions) => {
        const params = { dry_run: dryRun, max_age_ms: olderThan, max_count: keep };
        const reply = await freeSpace(cli, 'storage.prune', { ...params, request_id: requestId });
        // A daemon of an earlier release sends none.
        cli.warn(reply.warnings ?? []);
        cli.print(reply, ({ prune }) => describePrune(prune));
      }),
    );

  program
    .command('health')
    .description(
      'Say whether this host is well. It looks at the daemon, its disk, notifications and schedules, and exits 1 if not',
    )
    .option('--prometheus', 'print metrics for the textfile collector instead, and exit 0')
    .action(lazily(() => import('../health.js'), 'health'));

  program
    .command('doctor')
    .description(
      'Look for faults on this host. It checks the ledger, artifacts, roots, space, schedules, pins, unit and executors, and exits 1 on an error',
    )
    .action(lazily(() => import('../doctor.js'), 'doctor'));
}

function describeUsage({ state, bytes, free_bytes, parts, roots }: Usage): string {
  const taken = Object.entries(parts).filter(([, size]) => size > 0);
  const partRows = taken.sort(([, left], [, right]) => right - left).map(([part, size]) => [part, formatBytes(size)]);
  // On a full disk, what is listed as running has been stopped.
  const givenUpStates = free_bytes < nearlyFullBytes ? ['failed', 'blocked', 'running'] : ['failed', 'blocked'];
  const stopped = roots.find(({ occurrence }) => givenUpStates.includes(occurrence?.state ?? ''))?.occurrence;
  return sections(
    `${printable(state)} takes ${formatBytes(bytes)}. Its disk has ${formatBytes(free_bytes)} free.`,
    partRows.length > 0 && table(['PART', 'SIZE'], partRows),
    roots.length > 0 && table(['ROOT', 'SIZE', 'STATE', 'NAME'], roots.map(rootRow)),
    nextCommands(['sal prune --dry-run', ...(stopped ? [`sal cancel --discard ${stopped.id}`] : [])]),
  );
}

function rootRow({ path, bytes, occurrence }: RootUse) {
  return [
    occurrence?.id ?? path,
    formatBytes(bytes),
    occurrence ? stateCell(occurrence) : 'no record',
    occurrence?.name,
  ];
}

function describePrune({ dry_run, bytes, ...amounts }: PruneReport): string {
  const rows = Object.entries(amounts)
    .filter(([, { count }]) => count > 0)
    .map(([kind, amount]) => [kind, amount.count, formatBytes(amount.bytes)]);
  if (rows.length === 0) {
    return 'Nothing to prune. `--older-than` and `--keep` take more, and `sal du` shows what is left.';
  }
  return sections(table(['WHAT', 'COUNT', 'SIZE'], rows), `${dry_run ? 'Would free' : 'Freed'} ${formatBytes(bytes)}.`);
}
