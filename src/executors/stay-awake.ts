import { type ChildProcess, spawn } from 'node:child_process';
import { isMac, macTool } from '../base/platform.js';

let holders = 0;
let caffeinate: ChildProcess | undefined;

/** Keeps a Mac from idling to sleep until `work` has settled. If this process dies first, `-w` ends the hold. */
export function stayAwakeFor(work: Promise<unknown>): void {
  if (!isMac) {
    return;
  }
  holders++;
  caffeinate ??= start();
  const release = () => {
    if (--holders === 0) {
      caffeinate?.kill();
      caffeinate = undefined;
    }
  };
  work.then(release, release);
}

function start(): ChildProcess {
  const child = spawn(macTool('caffeinate'), ['-i', '-w', String(process.pid)], { env: {}, stdio: 'ignore' });
  const forget = () => {
    caffeinate = caffeinate === child ? undefined : caffeinate;
  };
  child.on('exit', forget).on('error', (error) => {
    console.error(`The Mac may sleep during a run: ${error.message}`);
    forget();
  });
  child.unref();
  return child;
}
