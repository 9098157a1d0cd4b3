import { execFile } from 'node:child_process';
import { printable } from '../base/printable.js';

const heartbeatMs = Number(process.env.WATCHDOG_USEC) / 3000 || 20_000;
const extension = 'EXTEND_TIMEOUT_USEC=90000000';
let lastSent: Promise<unknown> = Promise.resolve();

/** Sends assignments of sd_notify(3) in order, if systemd listens. Node has no datagram Unix socket of its own. */
function notify(...assignments: string[]): Promise<unknown> {
  if (process.env.NOTIFY_SOCKET) {
    const env = { ...process.env, PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` };
    const send = () => new Promise((done) => execFile('systemd-notify', assignments, { env, timeout: 10_000 }, done));
    lastSent = lastSent.then(send).catch(() => {});
  }
  return lastSent;
}

/** Sets the line that `systemctl status` shows. */
export function showStatus(text: string, ...assignments: string[]): Promise<unknown> {
  return notify(`STATUS=${printable(text).slice(0, 1000)}`, ...assignments);
}

/** Feeds the watchdog. The supervisor bounds a start and a stop itself, so systemd is told to wait for them. */
export function startHeartbeat(isSteady: () => boolean): void {
  if (process.env.NOTIFY_SOCKET) {
    setInterval(() => notify('WATCHDOG=1', ...(isSteady() ? [] : [extension])), heartbeatMs).unref();
  }
}
