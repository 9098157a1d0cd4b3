import { timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { sha256 } from '../../base/digest.js';

/** Any port, so that the page can be reached through `ssh -L`. */
const loopbackHost = /^(127\.0\.0\.1|localhost)(:\d{1,5})?$/;

/** A site whose name was made to resolve to loopback still sends that name. */
export function isForLoopback({ host = '' }: IncomingHttpHeaders): boolean {
  return loopbackHost.test(host);
}

/** Any site may try to open a WebSocket here, but its browser says which site it is. */
export function isFromOwnPage(headers: IncomingHttpHeaders): boolean {
  return isForLoopback(headers) && headers.origin === `http://${headers.host}`;
}

export function offersToken(headers: IncomingHttpHeaders, token: string): boolean {
  const offered = headers['sec-websocket-protocol']?.split(',')[1]?.trim() ?? '';
  return timingSafeEqual(Buffer.from(sha256(offered)), Buffer.from(sha256(token)));
}

export function responseHeaders({ host }: IncomingHttpHeaders): Record<string, string> {
  const policy = [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "font-src 'self'",
    "img-src 'self'",
    `connect-src ws://${host}`,
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ];
  return {
    'Content-Security-Policy': policy.join('; '),
    'Cross-Origin-Opener-Policy': 'same-origin',
    'Cross-Origin-Resource-Policy': 'same-origin',
    'Referrer-Policy': 'no-referrer',
    'X-Content-Type-Options': 'nosniff',
    'X-DNS-Prefetch-Control': 'off',
    'Cache-Control': 'no-cache',
  };
}
