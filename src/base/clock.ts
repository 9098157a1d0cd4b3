import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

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
    bootId ??=
      process.platform === 'linux'
        ? readFileSync('/proc/sys/kernel/random/boot_id', 'utf8')
        : execFileSync('/usr/sbin/sysctl', ['-n', 'kern.bootsessionuuid'], { encoding: 'utf8' });
    return bootId.trim();
  },
};
