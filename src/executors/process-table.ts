import { execFile, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { systemClock } from '../base/clock.js';
import { isMac, macTool } from '../base/platform.js';
import { taggedWith } from './process-tags.js';

/** A process, told apart from any later one with the same pid. */
export interface KnownProcess {
  pid: number;
  identity: string | null;
}

export interface ProcessRow extends KnownProcess {
  parent: number;
  group: number;
  isMarked: boolean;
  /** Caught in the middle of an exec, when its environment can't be read. */
  isUnclear: boolean;
}

const kernelThread = 0x200000;
const psColumns = 'pid=,ppid=,pgid=,state=,lstart=';
const psOptions = { env: { LC_ALL: 'C', TZ: 'UTC' }, encoding: 'latin1', maxBuffer: 2 ** 28 } as const;

/** The boot and the start time of a live process, or null. */
export function identityOf(pid: number): string | null {
  if (!isMac) {
    return readStat(pid)?.identity ?? null;
  }
  const { stdout } = spawnSync(macTool('ps'), ['-o', psColumns, '-p', String(pid)], psOptions);
  return parsePs(stdout ?? '', '')[0]?.identity ?? null;
}

export function isAlive({ pid, identity }: KnownProcess): boolean {
  return identity !== null && identityOf(pid) === identity;
}

/**
 * The live processes, and which have `marker` (`NAME=value`) in their environment.
 * With `bornSince`, a pid that was given out a moment ago, those that are older may be left out.
 */
export async function listProcesses(marker: string, bornSince?: number): Promise<ProcessRow[]> {
  if (isMac) {
    const { stdout } = await promisify(execFile)(macTool('ps'), ['-axEww', '-o', `${psColumns},command=`], psOptions);
    const rows = parsePs(stdout, marker);
    // One whose parent lives is found through that parent.
    const orphans = rows.filter((row) => row.parent === 1);
    const tagged = new Set(await taggedWith(marker, orphans));
    return rows.map((row) => ({ ...row, isMarked: row.isMarked || tagged.has(row) }));
  }
  const read = (pids: number[]) => pids.flatMap((pid) => readRow(pid, marker) ?? []);
  let last = lastPid();
  const rows = read((bornSince && pidsBetween(bornSince, last)) || allPids());
  // A process may fork and exit behind the scan. Its child has a newer pid.
  for (let round = 0, latest = lastPid(); latest !== last && round < 8; round++, latest = lastPid()) {
    rows.push(...read(pidsBetween(last + 1, latest) ?? allPids()));
    last = latest;
  }
  return rows;
}

export function parsePs(output: string, marker: string): ProcessRow[] {
  const columns = /^\s*(\d+)\s+(\d+)\s+(\d+)\s+([^Z\s]\S*)\s+(\w{3} \w{3} +\d+ [\d:]+ \d{4})(.*)$/gm;
  return Array.from(output.matchAll(columns), ([, pid, parent, group, , started = '', command = '']) => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
    identity: started,
    isMarked: command.split(' ').includes(marker),
    isUnclear: false,
  }));
}

function allPids(): number[] {
  return readdirSync('/proc').map(Number).filter(Number.isInteger);
}

function lastPid(): number {
  return Number(readProc('loadavg')?.split(' ')[4] ?? 0);
}

/** Undefined where the pids have wrapped around, or are too many to be worth listing. */
function pidsBetween(first: number, last: number): number[] | undefined {
  const count = last - first + 1;
  return count > 0 && count <= 128 ? Array.from({ length: count }, (_, index) => first + index) : undefined;
}

function readRow(pid: number, marker: string): ProcessRow | undefined {
  const stat = readStat(pid);
  if (!stat) {
    return undefined;
  }
  const environment = readProc(`${pid}/environ`) || readProc(`${pid}/environ`);
  const isMarked = `\0${environment}`.includes(`\0${marker}\0`);
  const { parent, group, identity, state } = stat;
  return { pid, parent, group, identity, isMarked, isUnclear: environment === '' && 'RD'.includes(state) };
}

/** The fields of a process's `stat` from its state on. Its name comes before them, and may hold anything. */
function statFields(pid: number): string[] {
  const text = readProc(`${pid}/stat`);
  return text?.slice(text.lastIndexOf(')') + 2).split(' ') ?? [];
}

/** Linux's count of the processor time of a process, and of its children that have ended. */
export function processorTicksOf(pid: number): number {
  return statFields(pid)
    .slice(11, 15)
    .reduce((sum, count) => sum + Number(count), 0);
}

function readStat(pid: number) {
  const fields = statFields(pid);
  const [state = 'X', parent, group, , , , flags] = fields;
  if ('ZX'.includes(state) || Number(flags) & kernelThread) {
    return undefined;
  }
  return { state, parent: Number(parent), group: Number(group), identity: `${systemClock.bootId()} ${fields[19]}` };
}

/** Undefined for a process that has gone, or is another user's. */
export function readProc(path: string): string | undefined {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    return undefined;
  }
}
