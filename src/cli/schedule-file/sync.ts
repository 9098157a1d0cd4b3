import { existsSync } from 'node:fs';
import { SalError } from '../../base/errors.js';
import { printable } from '../../base/printable.js';
import type { DeclaredChange } from '../../protocol/schedules.js';
import type { Context } from '../context.js';
import { ensureDaemon } from '../ensure-daemon.js';
import type { Declaration } from './declaration.js';
import { inEntry, readScheduleFile, type ScheduleFile } from './read.js';

interface SyncOptions {
  dryRun?: boolean;
  prune?: boolean;
}

/** Each change is one commit, and what is to do is worked out afresh each time, so the next sync ends one that was cut short. */
export async function sync(
  cli: Context,
  name: string | undefined,
  { dryRun = false, prune }: SyncOptions,
): Promise<void> {
  if (name === '-') {
    throw new SalError('invalid_input', 'Schedules belong to the file that declares them, so it must have a name.');
  }
  const file = await readScheduleFile(name ?? 'sal.yaml');
  // A preview must not set going the schedules of a host that was stopped.
  if (!dryRun || !existsSync(cli.paths.ledger)) {
    await ensureDaemon(cli);
  }
  const { items, followers } = await cli.query('schedules.declared', { file: file.path });
  const digests = new Map(items.map((item) => [item.name, item.entry_digest]));
  const changed = file.entries.filter((entry) => digests.get(entry.name) !== entry.digest);
  const declarations =
    changed.length > 0 ? await (await import('./declaration.js')).declarationsOf(file, changed, followers) : [];
  const names = new Set(file.entries.map((entry) => entry.name));
  const dropped = items.filter((item) => !names.has(item.name));
  if (prune) {
    requireLeadersStay(file, new Set(dropped.map((item) => item.name)));
  }

  let outcome = await declareAll(cli, file, declarations, true);
  if (!dryRun) {
    outcome = await declareAll(cli, file, declarations, false);
  }
  const { changes, warnings } = outcome;
  for (const { id, name } of prune ? dropped : []) {
    if (!dryRun) {
      await cli.mutate('schedules.cancel', { definition_id: id });
    }
    changes.push({ name, action: 'cancel', differences: [] });
  }
  if (!prune && dropped.length > 0) {
    warnings.push(
      `These are no longer in ${file.name}, and go on until --prune cancels them: ${dropped.map((item) => item.name).join(', ')}.`,
    );
  }
  cli.warn(warnings);
  cli.print({ changes, dry_run: dryRun, warnings }, () => describe(changes, dryRun));
}

async function declareAll(cli: Context, file: ScheduleFile, declarations: Declaration[], dry_run: boolean) {
  const outcome = { changes: [] as DeclaredChange[], warnings: [] as string[] };
  for (const declaration of declarations) {
    const { change, warnings } = await cli.mutate('schedules.declare', { ...declaration, dry_run }).catch((error) => {
      throw inEntry(file, declaration.name, error);
    });
    outcome.changes.push(...(change.action === null ? [] : [change]));
    outcome.warnings.push(...warnings.map((warning) => `${declaration.name}: ${warning}`));
  }
  return outcome;
}

function requireLeadersStay(file: ScheduleFile, cancelled: Set<string>): void {
  for (const { name, written } of file.entries) {
    const { after = '' } = written as { after?: string };
    if (cancelled.has(after)) {
      throw inEntry(
        file,
        name,
        new SalError('invalid_input', `It runs after ${JSON.stringify(after)}, which --prune would cancel.`),
      );
    }
  }
}

function describe(changes: DeclaredChange[], dryRun: boolean): string {
  const lines = changes.flatMap(({ name, action, differences }) => [
    `${action} ${name}`,
    ...differences.map((line) => `  ${line}`),
  ]);
  const ending = changes.length === 0 ? ['The host matches the file.'] : dryRun ? ['', 'Nothing was changed.'] : [];
  return [...lines, ...ending].map(printable).join('\n');
}
