import { existsSync, lstatSync, mkdirSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { SalError } from './errors.js';
import { limits } from './limits.js';
import { isMac } from './platform.js';

export type StatePaths = ReturnType<typeof statePaths>;

export function statePaths(directory?: string) {
  const state = realPath(typedPath(directory || process.env.SAL_STATE || defaultStateDirectory()));
  return {
    state,
    socket: socketPath(state),
    settings: join(state, 'config.json'),
    ledger: join(state, 'ledger.db'),
    daemonLock: join(state, 'daemon.lock'),
    supervisorLock: join(state, 'supervisor.lock'),
    supervisorStatus: join(state, 'supervisor.json'),
    hostLog: join(state, 'host.log'),
    artifacts: join(state, 'artifacts'),
    packs: join(state, 'packs'),
    roots: join(state, 'roots'),
    /** What is untouched of finished roots. Safe to delete at any time. */
    spares: join(state, 'spares'),
    logs: join(state, 'logs'),
    /** File hashes. Safe to delete at any time. */
    cache: join(state, 'cache'),
    /** Work in progress, on the same filesystem as its destination. A starting daemon removes what sal left. */
    scratch: join(state, 'tmp'),
  };
}

/** Resolves the links in as much of an absolute path as exists. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return join(realPath(dirname(path)), basename(path));
  }
}

/** An absolute path itself, or else the last of its parents that exists. */
export function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}

function defaultStateDirectory(): string {
  if (isMac) {
    return join(homedir(), 'Library', 'Application Support', 'sal');
  }
  return join(process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'sal');
}

function socketPath(state: string): string {
  const beside = join(state, 'sal.sock');
  return Buffer.byteLength(beside) <= limits.socketPathBytes ? beside : `${shortName(state)}.sock`;
}

/** The stem of a path that stands for a state directory. TMPDIR is no use: a login shell's differs from a service's. */
export function shortName(state: string): string {
  const { hash } = process.getBuiltinModule('node:crypto');
  return `${privateDirectory()}/${hash('sha256', state).slice(0, 32)}`;
}

/** For what needs a short path without spaces. */
export function privateDirectory(): string {
  return `/tmp/sal-${process.getuid?.()}`;
}

export function providePrivateDirectory(): string {
  mkdirSync(privateDirectory(), { recursive: true, mode: 0o700 });
  requirePrivateDirectory(privateDirectory());
  return privateDirectory();
}

export function requirePrivateSocketDirectory({ state, socket }: StatePaths): void {
  if (dirname(socket) !== state) {
    requirePrivateDirectory(dirname(socket));
  }
}

/** Anyone can make a directory in /tmp, so one that sal uses there must prove to be this user's alone. */
function requirePrivateDirectory(directory: string): void {
  const stats = lstatSync(directory, { throwIfNoEntry: false });
  if (stats && (!stats.isDirectory() || stats.uid !== process.getuid?.() || (stats.mode & 0o077) !== 0)) {
    const hint = 'Remove it, or use a shorter --state path.';
    throw new SalError('not_allowed', `${directory} is not a private directory of this user.`, hint);
  }
}

/** A shell leaves the `~` of `--flag=~/x` alone, and none has seen a form or an editor's list of arguments. */
export function typedPath(path: string, from = '.'): string {
  return resolve(from, expandHome(path));
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, () => realPath(homedir()));
}
