import { distance } from 'fastest-levenshtein';
import { notFound, type SalError } from '../base/errors.js';
import { printable } from '../base/printable.js';
import type { Core } from '../core/core.js';

/** A question that offers the schedule's name, or the one of `others`, that a word is most likely a slip for. */
export function didYouMean({ ledger }: Core, word: string, others: string[] = []): string | undefined {
  const sql = `SELECT DISTINCT name FROM definitions WHERE status <> 'cancelled'`;
  const [nearest] = [...ledger.all<{ name: string }>(sql).map(({ name }) => name), ...others]
    .map((name) => ({ name, edits: distance(word.toLowerCase(), name.toLowerCase()) }))
    .filter(({ name, edits }) => name !== word && edits <= Math.min(2, name.length / 2))
    .sort((left, right) => left.edits - right.edits);
  return nearest && `Did you mean ${printable(JSON.stringify(nearest.name))}?`;
}

export function unknownSchedule(core: Core, word: string): SalError {
  return notFound('schedule', word, didYouMean(core, word) ?? 'See `sal schedules list`.');
}
