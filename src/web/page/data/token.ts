/*
 * The token comes in the address's fragment, which no request carries. It is kept in local storage, which belongs to
 * one port. A cookie would be sent to every server on loopback, those of other users too.
 */

/** Moves a token out of the address, so that no bookmark holds it. */
export function adoptToken(): void {
  const [, token] = /^#token=([\w-]+)$/.exec(location.hash) ?? [];
  if (token) {
    localStorage.setItem('token', token);
    history.replaceState(null, '', location.pathname + location.search);
  }
}

export function savedToken(): string {
  return localStorage.getItem('token') ?? 'none';
}
