export interface Verdict {
  severity: 'ok' | 'warning' | 'error';
  message: string;
  /** Null only if all is well. */
  remedy: string | null;
}

export interface Finding extends Verdict {
  check: string;
}

const namesShown = 5;

export function fine(message: string): Verdict {
  return { severity: 'ok', message, remedy: null };
}

export function warning(message: string, remedy: string): Verdict {
  return { severity: 'warning', message, remedy };
}

export function fault(message: string, remedy: string): Verdict {
  return { severity: 'error', message, remedy };
}

export function someOf(names: string[]): string {
  const more = names.length > namesShown ? `, and ${names.length - namesShown} more` : '';
  return names.slice(0, namesShown).join(', ') + more;
}
