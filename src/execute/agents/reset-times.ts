// When a quota resets, in each of the forms that agents give it.

const unitMs: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const amount =
  /([\d.]{1,12}) ?(ms|milliseconds?|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?)(?![a-z])/gi;
/** As Codex words it, in the host's zone: "Try again at 1:56 PM", with "Dec 30th, 2026" in front on another day. */
const atTime = /try again at (?:(\w{3} \d{1,2})\w\w(, \d{4}) )?(\d{1,2}:\d\d [AP]M)/i;
const afterDelay = new RegExp(`(?:try again|retry|resets?) (?:in|after) ((?:${amount.source}[ ,]*){1,4})`, 'i');
/** As older versions of Claude put it. */
const atEpoch = /limit reached\|(\d{10})\b/;

/** Seconds since 1970, or an ISO time. */
export function timeOf(value: unknown): number | undefined {
  const time = new Date(typeof value === 'number' ? value * 1000 : typeof value === 'string' ? value : Number.NaN);
  return time.getTime() || undefined;
}

/** From Claude's account of a limit, which also comes as a warning while there is some left. */
export function resetOfRejection(rateLimit: unknown): number | undefined {
  const { status, resetsAt } = Object(rateLimit);
  return status === 'rejected' ? timeOf(resetsAt) : undefined;
}

export function resetInWords(said: string, now: number): number | undefined {
  const [, day, year, time] = atTime.exec(said) ?? [];
  if (time) {
    // The end of that minute, because the seconds are left out.
    return Date.parse(`${day ? day + year : new Date(now).toDateString()} ${time}`) + 60_000 || undefined;
  }
  const parts = Array.from(afterDelay.exec(said)?.[1]?.matchAll(amount) ?? [], ([, count, unit = '']) => {
    return Number(count) * (unitMs[/^(ms|milli)/i.test(unit) ? 'ms' : unit.charAt(0).toLowerCase()] ?? 0);
  });
  const delayMs = parts.reduce((sum, part) => sum + part, 0);
  return delayMs > 0 ? now + delayMs : timeOf(Number(atEpoch.exec(said)?.[1]));
}
