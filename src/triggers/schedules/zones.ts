import { createRequire } from 'node:module';
import { SalError } from '../../base/errors.js';

export const dayMs = 86_400_000;

const daysRemembered = 50_000;
// Slots are worked out inside transactions, which can't await an import, and most daemons never need a zone.
const require = createRequire(import.meta.url);
const zones = new Map<string, Zone>();

/** A zone's offsets, in milliseconds, before and after an instant. They are the same where the clocks don't change. */
export interface Shift {
  before: number;
  after: number;
  at: number;
}

/** ICU takes some that IANA doesn't, and reads them as few would expect: BST is Dhaka, and IST is not Dublin. */
function isAbbreviation(name: string): boolean {
  return /^(?!UTC|UCT|GMT|[CEMW]ET|[EMH]ST|PRC|RO[CK])[A-Z]{3}$/i.test(name);
}

/** The place that most people mean by an abbreviation. */
const places = Object.entries({
  'America/New_York': /^E[SD]?T$/i,
  'America/Chicago': /^C[SD]?T$/i,
  'America/Denver': /^M[SD]?T$/i,
  'America/Los_Angeles': /^P[SD]?T$/i,
  'Pacific/Honolulu': /^HST$/i,
  'Europe/London': /^(GMT|BST)$/i,
  'Australia/Sydney': /^AE[SD]?T$/i,
});

function placeMeantBy(name: string): string | undefined {
  return places.find(([, abbreviations]) => abbreviations.test(name))?.[0];
}

/** Warns of a valid name that means something else than most people expect. */
export function zoneWarnings(name: string): string[] {
  const place = placeMeantBy(name);
  if (place) {
    return [`${name} is one fixed offset all year, with no summer time. For the local clock, use --tz ${place}.`];
  }
  const [, sign, hours] = /^Etc\/GMT([+-])([1-9]\d?)$/i.exec(name) ?? [];
  if (!sign) {
    return [];
  }
  const opposite = sign === '+' ? '-' : '+';
  const meaning = `${name} is UTC${opposite}${hours}: the sign of these names is reversed, and they have no summer time.`;
  return [`${meaning} For UTC${sign}${hours}, name a place, or use --tz Etc/GMT${opposite}${hours}.`];
}

export class Zone {
  readonly #midnightOffsets = new Map<number, number>();

  private constructor(private readonly offsetAt: (instant: number) => number) {}

  static named(name: string): Zone {
    const known = zones.get(name);
    if (known) {
      return known;
    }
    const { IANAZone } = require('luxon') as typeof import('luxon');
    const rules = IANAZone.create(name);
    if (!rules.isValid || isAbbreviation(name)) {
      const examples = [placeMeantBy(name) ?? [], 'Europe/Paris'].flat().join(', ');
      const hint = `Give an IANA name, such as ${examples} or UTC.`;
      throw new SalError('invalid_input', `${JSON.stringify(name)} is not the name of a time zone.`, hint);
    }
    const zone = new Zone((instant) => Math.round(rules.offset(instant) * 60_000));
    zones.set(name, zone);
    return zone;
  }

  /** The change of clocks during a UTC day or the one before, whose repeated hour may reach into it. */
  shiftAround(day: number): Shift {
    const before = this.#atMidnight(day - 1);
    const after = this.#atMidnight(day + 1);
    let early = (day - 1) * dayMs;
    let at = (day + 1) * dayMs;
    while (before !== after && at - early > 1000) {
      const middle = early + Math.floor((at - early) / 2000) * 1000;
      if (this.offsetAt(middle) === before) {
        early = middle;
      } else {
        at = middle;
      }
    }
    return { before, after, at };
  }

  #atMidnight(day: number): number {
    if (this.#midnightOffsets.size >= daysRemembered) {
      this.#midnightOffsets.clear();
    }
    const offset = this.#midnightOffsets.get(day) ?? this.offsetAt(day * dayMs);
    this.#midnightOffsets.set(day, offset);
    return offset;
  }
}
