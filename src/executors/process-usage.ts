import { askMac, isMac } from '../base/platform.js';
import { processorTicksOf, readProc } from './process-table.js';

export interface Usage {
  /** Bytes. */
  memory: number;
  cpuMs: number;
}

/** Linux reports processor time in hundredths of a second, whatever its own tick. */
const tickMs = 10;

/** What some live processes hold now, and the processor time that they have had. Shared pages count for each. */
export async function usageOf(pids: number[]): Promise<Usage> {
  const rows = isMac ? await fromPs(pids) : pids.map(fromProc);
  return rows.reduce((sum, row) => ({ memory: sum.memory + row.memory, cpuMs: sum.cpuMs + row.cpuMs }), {
    memory: 0,
    cpuMs: 0,
  });
}

/** Pages of files are left out, because the kernel can drop those. */
function fromProc(pid: number): Usage {
  const kilobytes = (readProc(`${pid}/status`) ?? '').matchAll(/^(?:RssAnon|RssShmem|VmSwap):\s*(\d+)/gm);
  return {
    memory: Array.from(kilobytes).reduce((sum, [, count]) => sum + Number(count) * 1024, 0),
    cpuMs: processorTicksOf(pid) * tickMs,
  };
}

async function fromPs(pids: number[]): Promise<Usage[]> {
  const { stdout } = await askMac('ps', ['-o', 'rss=,time=', '-p', pids.join(',')]);
  return parseUsage(stdout);
}

/** Lines of kilobytes and `MINUTES:SECONDS`, as macOS prints them. */
export function parseUsage(output: string): Usage[] {
  return Array.from(output.matchAll(/^\s*(\d+)\s+(\d+):([\d.]+)\s*$/gm), ([, kilobytes, minutes, seconds]) => ({
    memory: Number(kilobytes) * 1024,
    cpuMs: Math.round((Number(minutes) * 60 + Number(seconds)) * 1000),
  }));
}
