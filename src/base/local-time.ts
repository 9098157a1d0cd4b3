/** `YYYY-MM-DD HH:MM:SS` in the host's zone. `Intl` would take longer to start than the rest of a command. */
export function localTime(at: number): string {
  const local = new Date(at - new Date(at).getTimezoneOffset() * 60_000);
  return local.toISOString().replace('T', ' ').slice(0, -5);
}
