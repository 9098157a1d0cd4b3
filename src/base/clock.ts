import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { isMac, macTool } from './platform.js';

export interface Clock {
  /** UTC milliseconds. */
  now(): number;
  /** The same from one boot of the host until the next. */
  bootId(): string;
}

let bootId: string | undefined;

export const systemClock: Clock = {
  now: () => Date.now(),
  bootId() {
    bootId ??= isMac
      ? execFileSync(macTool('sysctl'), ['-n', 'kern.bootsessionuuid'], { encoding: 'utf8' })
      : readFileSync('/proc/sys/kernel/random/boot_id', 'utf8');
    return bootId.trim();
  },
};
