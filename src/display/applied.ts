import { printable } from '../base/printable.js';
import { formatCount } from '../base/quantities.js';
import type { Applied } from '../protocol/jobs.js';
import { type Cell, sections, table } from './format.js';

/** The ways in which what now lies in the source is less than checked. */
export function cautionsOf({ occurrence: { id, state }, applied, merged = [] }: Applied): string[] {
  return [
    applied > 0 && state !== 'succeeded' && `These changes did not pass their checks: ${id} is ${state}.`,
    merged.length > 0 && 'No check has seen the merged files.',
  ].filter((caution) => caution !== false);
}

export function summarizeApplied({ applied, source, conflicts = [] }: Applied): string {
  const done = applied > 0 ? `Applied ${formatCount(applied, 'change')} to` : 'Nothing to change in';
  const left = conflicts.length > 0 ? ` Resolve the conflicts in ${conflicts.join(', ')}.` : '';
  return printable(`${done} ${source}.${left}`);
}

export function describeApplied(reply: Applied): string {
  const rows = reply.changes.map(({ change, path }): Cell[] => {
    const how = reply.merged?.includes(path) ? 'merged' : change;
    return [reply.conflicts?.includes(path) ? { text: 'conflict', colour: 'red' } : how, path];
  });
  return sections(rows.length > 0 && table(['CHANGE', 'PATH'], rows), summarizeApplied(reply));
}
