import { createRequire } from 'node:module';
import { SalError } from '../../base/errors.js';
import { parseDuration } from '../../base/quantities.js';
import { latestInstant } from '../../protocol/schedules.js';
import { Zone } from './zones.js';

const require = createRequire(import.meta.url);
const forms = 'Give a 24-hour time such as 02:00, a date and time such as "2030-01-31 09:00", or a delay such as +2h.';

/** The instant that `--at` means, which must be still to come. A time of day is the next that the clock shows. */
export function resolveMoment(at: number | string, timezone: string | undefined, now: number): number {
  const instant = readMoment(at, timezone, now);
  if (instant > latestInstant) {
    throw new SalError('invalid_input', `${JSON.stringify(at)} is too far off.`, forms);
  }
  if (instant <= now) {
    const message = `${JSON.stringify(at)} is ${new Date(instant).toISOString()}, which has passed.`;
    throw new SalError('invalid_input', message, forms);
  }
  return instant;
}

export function readMoment(at: number | string, zone: string | undefined, now: number): number {
  if (typeof at === 'number') {
    return at;
  }
  const text = at.trim();
  if (text.startsWith('+')) {
    return now + parseDuration(text.slice(1));
  }
  if (zone !== undefined) {
    Zone.named(zone);
  }
  const { DateTime } = require('luxon') as typeof import('luxon');
  const [, date, time, offset = ''] =
    /^(?:(\d{4}-\d\d-\d\d)[T ]+)?(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?$/i.exec(text) ?? [];
  const today = DateTime.fromMillis(now, { zone });
  const days = date ? [date] : [-1, 0, 1, 2].map((distance) => today.plus({ days: distance }).toISODate());
  const clock = `${time?.replace(/^\d:/, '0$&')}${offset.toUpperCase()}`;
  const instants = days.map((day) => DateTime.fromISO(`${day}T${clock}`, { zone }).toMillis());
  if (instants.some(Number.isNaN)) {
    throw new SalError('invalid_input', `${JSON.stringify(text)} is not a time.`, forms);
  }
  return instants.find((instant) => instant > now) ?? (instants[0] as number);
}
