import { spawnSync } from 'node:child_process';
import { isMac, macTool } from '../base/platform.js';
import { processorTicksOf } from '../executors/process-table.js';

/* Time is counted in ticks of a timer, never read from a clock, so a laptop that slept for hours has missed one tick. */
const silentTicksWhenHung = 10;
const idleTicksWhenStuck = 30;
const longestStartTicks = 1800;

export const hangMs = Number(process.env.SAL_HANG_MS) || 20_000;
export const tickMs = hangMs / silentTicksWhenHung;

/** Decides when a daemon is hung. */
export class HangWatch {
  #quietTicks = 0;
  #startTicks = 0;
  #processorTime: string | undefined;

  heard(): void {
    this.#quietTicks = 0;
  }

  /** A tick of a daemon that is being pinged. Returns what is wrong, if anything. */
  tickServing(): string | undefined {
    return ++this.#quietTicks > silentTicksWhenHung ? 'stopped answering' : undefined;
  }

  /** A daemon in a long migration can't answer, so its use of the processor is its sign of life. */
  tickStarting(processorTime: string): string | undefined {
    this.#quietTicks = processorTime === this.#processorTime ? this.#quietTicks + 1 : 0;
    this.#processorTime = processorTime;
    const isStuck = this.#quietTicks > idleTicksWhenStuck || ++this.#startTicks > longestStartTicks;
    return isStuck ? 'hung while starting' : undefined;
  }
}

/** Text that changes whenever a process has computed. */
export function processorTimeOf(pid: number): string {
  if (isMac) {
    return spawnSync(macTool('ps'), ['-o', 'time=', '-p', String(pid)], { encoding: 'utf8' }).stdout ?? '';
  }
  return String(processorTicksOf(pid));
}
