import { openSync } from 'node:fs';
import { basename, join } from 'node:path';
import { askMac } from '../base/platform.js';
import { providePrivateDirectory } from '../base/state-paths.js';

/*
 * macOS shows nobody the environment of Apple's own programs, /bin/sh and sleep among them. So there a command also
 * inherits a tag: an open, empty file that is named after its markers, and that lsof does show.
 */

/** Above those that a shell script can name. */
export const tagDescriptor = 19;

const markerName = /^SAL_(COMMAND|ATTEMPT|ENTRY|EFFECT|HOOKS|WORKER)_ID$/;

/** By pid and start time. A process never gains a tag, so lsof is asked about each only once. */
let known = new Map<string, string[]>();

export function openTag(env: Record<string, string>): { path: string; descriptor: number } {
  const markers = Object.entries(env).filter(([name, id]) => markerName.test(name) && /^\w{1,28}$/.test(id));
  const path = join(providePrivateDirectory(), markers.map((marker) => marker.join('=')).join(','));
  return { path, descriptor: openSync(path, 'a', 0o600) };
}

/** Those of `processes` whose tag has this marker. */
export async function taggedWith<Row extends { pid: number; identity: string | null }>(
  marker: string,
  processes: Row[],
): Promise<Row[]> {
  const keyOf = ({ pid, identity }: Row) => `${pid} ${identity}`;
  const tags = new Map(processes.map((row) => [keyOf(row), known.get(keyOf(row))]));
  const fresh = processes.filter((row) => !tags.get(keyOf(row)));
  if (fresh.length > 0) {
    const pids = fresh.map(({ pid }) => pid).join(',');
    // It exits with 1 if any of them has no such descriptor.
    const { status, stdout } = await askMac('lsof', ['-nPw', '-Fn', '-a', '-d', `${tagDescriptor}`, '-p', pids]);
    const found = parseTags(stdout);
    for (const row of fresh) {
      tags.set(keyOf(row), found.get(row.pid) ?? (status === null ? undefined : []));
    }
  }
  known = new Map([...tags].flatMap(([key, markers]) => (markers ? [[key, markers]] : [])));
  return processes.filter((row) => tags.get(keyOf(row))?.includes(marker));
}

/** lsof's field output has a line `pPID` for each process, and then `fDESCRIPTOR` and `nNAME` for each of its files. */
export function parseTags(output: string): Map<number, string[]> {
  const sets = output.matchAll(/^p(\d+)\n(?:f.*\n)?n(.*)$/gm);
  return new Map(Array.from(sets, ([, pid, name = '']) => [Number(pid), basename(name).split(',')]));
}
