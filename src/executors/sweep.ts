import { setTimeout as delay } from 'node:timers/promises';
import { type KnownProcess, listProcesses, type ProcessRow } from './process-table.js';

export interface Sweep {
  /** `NAME=value`, which everything that was started inherits unless it clears its environment. */
  marker: string;
  /** The leaders of the process groups that were started. */
  leaders?: KnownProcess[];
  /**
   * Whether the leaders were seen alive moments ago, so that a group with no leader is still theirs.
   * A pid from the ledger may since have passed to another program.
   */
  leadersAreFresh?: boolean;
  graceMs: number;
  /** The first pid, when it was given out less than a second ago. It spares a look at every process. */
  bornSince?: number;
}

/** How long SIGKILL gets. Only a process of another user, or one stuck in the kernel, outlasts it. */
const killWaitMs = 5000;
const looksAtUnclear = 20;

/** Ends every process of a command, an attempt or a worker. Returns the pids of any that survive. */
export async function sweep(target: Sweep): Promise<number[]> {
  const started = performance.now();
  const known = new Map<number, string | null>();
  for (let round = 0; ; round++) {
    const rows = await listProcesses(target.marker, round === 0 ? target.bornSince : undefined);
    const found = select(rows, target, known);
    if (found.length === 0 && (round >= looksAtUnclear || !rows.some((row) => row.isUnclear && isNew(row, target)))) {
      return [];
    }
    const elapsedMs = performance.now() - started;
    if (elapsedMs > target.graceMs + killWaitMs) {
      return found.map((row) => row.pid);
    }
    for (const { pid, identity } of found) {
      if (elapsedMs >= target.graceMs) {
        signal(pid, 'SIGKILL');
      } else if (!known.has(pid)) {
        signal(pid, 'SIGTERM');
        signal(pid, 'SIGCONT');
      }
      known.set(pid, identity);
    }
    await delay(Math.min(2 + round * (found.length > 0 ? 4 : 0), 50));
  }
}

/** The pids that a sweep would end. */
export async function findProcesses(target: Omit<Sweep, 'graceMs'>): Promise<number[]> {
  return select(await listProcesses(target.marker), target, new Map()).map(({ pid }) => pid);
}

function isNew(row: ProcessRow, { bornSince = 0 }: Sweep): boolean {
  return row.pid >= bornSince;
}

/** The marked, the members of our groups, those found in an earlier round, and the descendants of all these. */
function select(rows: ProcessRow[], target: Omit<Sweep, 'graceMs'>, known: Map<number, string | null>): ProcessRow[] {
  const byPid = new Map(rows.map((row) => [row.pid, row]));
  const ours = (target.leaders ?? []).filter(({ pid, identity }) => {
    const leader = byPid.get(pid);
    return leader ? leader.identity === identity : target.leadersAreFresh;
  });
  const groups = new Set(ours.map((leader) => leader.pid));
  const descendsFrom = (row: ProcessRow | undefined, matches: (row: ProcessRow) => boolean, depth = 0): boolean =>
    row !== undefined && depth < 64 && (matches(row) || descendsFrom(byPid.get(row.parent), matches, depth + 1));
  const isOurs = (row: ProcessRow) => row.isMarked || groups.has(row.group) || known.get(row.pid) === row.identity;
  const found = [...byPid.values()].filter((row) => descendsFrom(row, isOurs));
  // What an earlier daemon left may have started this one. Its supervisor, and all under that, are no leftovers.
  const spared = found.filter(({ pid }) => pid === process.pid || (process.connected && pid === process.ppid));
  return found.filter((row) => !descendsFrom(row, (above) => spared.includes(above)));
}

export function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has gone, or it is another user's and will be reported as a survivor.
  }
}
