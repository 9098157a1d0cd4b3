import { SalError } from './errors.js';

const millisecondsIn = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

/** Reads `90s`, `15m`, `1h30m` or `1.5h` as milliseconds. A bare number is ambiguous, and refused. */
export function parseDuration(text: string): number {
  requireNoMonths(text);
  const part = /(?<!\d)(\d+(?:\.\d+)?)\s*(ms|d|h|m|s)/g;
  const lower = text.toLowerCase().trim();
  let total = 0;
  for (const [, count, unit] of lower.matchAll(part)) {
    total += Number(count) * millisecondsIn[unit as keyof typeof millisecondsIn];
  }
  if (lower === '' || lower.replace(part, '').trim() !== '' || !Number.isSafeInteger(Math.round(total))) {
    const hint = 'Give a number with a unit, such as 500ms, 90s, 15m, 2h or 1d.';
    throw new SalError('invalid_input', `${JSON.stringify(text)} is not a duration.`, hint);
  }
  return Math.round(total);
}

/** Stands for the lack of a time limit. */
export const unlimitedMs = Number.MAX_SAFE_INTEGER;

/** A duration, or `none`. */
export function parseTimeLimit(text: string): number {
  return text.trim().toLowerCase() === 'none' ? unlimitedMs : parseDuration(text);
}

export function formatTimeLimit(milliseconds: number): string {
  return milliseconds === unlimitedMs ? 'no limit' : formatDuration(milliseconds);
}

/** A capital M is a month to systemd and ISO 8601, unless hours come before it or seconds after it. */
function requireNoMonths(text: string): void {
  const typed = JSON.stringify(text);
  const inDays = 'give days, such as 30d; a schedule follows the calendar with --cron @monthly or @yearly';
  const count = /(?<!\d)(\d+(?:\.\d+)?)\s*M(?![A-Za-z])/.exec(text)?.[1];
  if (count && !/[hH][\s\d.]+M|M[\s\d.]+[sS]/.test(text)) {
    const hint = `For minutes write ${count}m. For months ${inDays}.`;
    throw new SalError('invalid_input', `${typed} is ambiguous: is M a minute or a month?`, hint);
  }
  if (/\d\s*(mo|y)/i.test(text)) {
    throw new SalError('invalid_input', `${typed} is not a duration: months and years vary.`, `Instead ${inDays}.`);
  }
}

/** Reads `512M`, `2G` or `1.5GiB` as bytes. Every unit is a power of 1024, as to systemd and Docker. */
export function parseSize(text: string): number {
  const [, count, unit = ''] = /^(\d+(?:\.\d+)?)\s*([KMGT])(?:i?B)?$/i.exec(text.trim()) ?? [];
  const bytes = Math.round(Number(count) * 1024 ** ('KMGT'.indexOf(unit.toUpperCase()) + 1));
  if (!Number.isSafeInteger(bytes)) {
    throw new SalError(
      'invalid_input',
      `${JSON.stringify(text)} is not a size.`,
      'Give a number with a unit, such as 512M or 2G.',
    );
  }
  return bytes;
}

export function parseCount(text: string): number {
  if (!/^\d{1,15}$/.test(text)) {
    throw new SalError('invalid_input', `${JSON.stringify(text)} is not a whole number.`);
  }
  return Number(text);
}

/** Reads `runtime_ms=2h` or `max-steps=4`. Whether there is such a limit, and the value suits it, is for its schema. */
export function parseLimit(text: string): Record<string, number | string> {
  const [, name, value] = /^([a-z_-]+)=(.+)$/.exec(text) ?? [];
  if (!name || !value) {
    const message = `${JSON.stringify(text)} must be the name of a limit and a value, such as runtime_ms=2h.`;
    throw new SalError('invalid_input', message);
  }
  if (name === 'runtime') {
    return { runtime_ms: parseTimeLimit(value) };
  }
  const limit = name.replaceAll('-', '_');
  return {
    [limit]: /^(\d*\.)?\d+$/.test(value) ? Number(value) : limit.endsWith('_ms') ? parseTimeLimit(value) : value,
  };
}

/** Several of those, with spaces or commas between them. */
export function parseLimits(text: string): Record<string, number | string> {
  return Object.assign({}, ...(text.match(/[^\s,]+/g) ?? []).map(parseLimit));
}

/** The two largest units of a duration, such as `1h 5m`. */
export function formatDuration(milliseconds: number): string {
  if (milliseconds < 1000) {
    return `${Math.round(milliseconds)}ms`;
  }
  const parts: string[] = [];
  let rest = milliseconds;
  for (const unit of ['d', 'h', 'm', 's'] as const) {
    const count = Math.floor(rest / millisecondsIn[unit]);
    rest -= count * millisecondsIn[unit];
    if (count > 0) {
      parts.push(`${count}${unit}`);
    }
  }
  return parts.slice(0, 2).join(' ');
}

/** In the largest unit that loses nothing, as `parseDuration` reads it. */
export function exactDuration(milliseconds: number): string {
  const [unit, size] = Object.entries(millisecondsIn).find(([, each]) => milliseconds % each === 0) ?? ['ms', 1];
  return `${milliseconds / size}${unit}`;
}

export function formatBytes(bytes: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${units[power]}`;
}

export function formatCount(count: number, singular: string, plural = `${singular}s`): string {
  return `${count} ${count === 1 ? singular : plural}`;
}
