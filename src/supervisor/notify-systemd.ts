import { execFile, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { printable } from '../base/printable.js';

/*
 * Node has no datagram Unix socket, so a program sends for it. systemd finds the unit of a message by its sender's
 * pid, and drops the message if the sender has gone by then. From version 246, systemd-notify waits until it has been
 * read. Before that it exits at once, so one `logger` sends instead, which lives as long as this process.
 */

type Sender = (assignments: string[]) => Promise<unknown>;

const firstThatWaits = 246;
const heartbeatMs = Number(process.env.WATCHDOG_USEC) / 3000 || 20_000;
const extension = 'EXTEND_TIMEOUT_USEC=90000000';
let sender: Promise<Sender> | undefined;
let logger: Socket | undefined;
let lastSent: Promise<unknown> = Promise.resolve();

/** Sends assignments of sd_notify(3) in order, if systemd listens. */
function notify(...assignments: string[]): Promise<unknown> {
  if (process.env.NOTIFY_SOCKET) {
    sender ??= systemdNotify(['--version']).then((version) => (exitsUnheard(version) ? throughLogger : systemdNotify));
    lastSent = lastSent.then(async () => (await sender)?.(assignments)).catch(() => {});
  }
  return lastSent;
}

/** By the output of `systemd-notify --version`. */
export function exitsUnheard(version: string): boolean {
  return Number(/^systemd (\d+)/.exec(version)?.[1]) < firstThatWaits;
}

function environment(): NodeJS.ProcessEnv {
  return { ...process.env, PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` };
}

function systemdNotify(args: string[]): Promise<string> {
  const options = { env: environment(), timeout: 10_000 };
  return new Promise((done) => execFile('systemd-notify', args, options, (_error, stdout) => done(stdout)));
}

/** logger sends each line behind a header. systemd splits at a carriage return too, and skips what it doesn't know. */
async function throughLogger(assignments: string[]): Promise<void> {
  const line = `\r${assignments.join('\r')}\n`;
  if (await isWritten(line)) {
    return;
  }
  logger = startLogger();
  if (!(await isWritten(line))) {
    await systemdNotify(assignments);
  }
}

function isWritten(line: string): Promise<boolean> {
  return new Promise((done) => (logger ? logger.write(line, (error) => done(!error)) : done(false)));
}

function startLogger(): Socket | undefined {
  const args = ['--socket', `${process.env.NOTIFY_SOCKET}`, '--socket-errors=on', '--udp', '--size=4000', '--tag=sal'];
  const child = spawn('logger', args, { env: environment(), stdio: ['pipe', 'ignore', 'ignore'] });
  child.on('error', () => {}).unref();
  return child.pid === undefined ? undefined : (child.stdin as Socket).on('error', () => {}).unref();
}

/** Sets the line that `systemctl status` shows. */
export function showStatus(text: string, ...assignments: string[]): Promise<unknown> {
  // A last backslash would escape the separator behind it.
  return notify(`STATUS=${printable(text).slice(0, 1000).replace(/\\+$/, '')}`, ...assignments);
}

/** Feeds the watchdog. The supervisor bounds a start and a stop itself, so systemd is told to wait for them. */
export function startHeartbeat(isSteady: () => boolean): void {
  if (process.env.NOTIFY_SOCKET) {
    setInterval(() => notify('WATCHDOG=1', ...(isSteady() ? [] : [extension])), heartbeatMs).unref();
  }
}
