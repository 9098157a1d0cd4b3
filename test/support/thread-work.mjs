import { once } from 'node:events';
import { openSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { workerData } from 'node:worker_threads';
import { serveCalls } from '../../dist/base/threads/serve.js';

/* The work of the threads in the tests of `ThreadPool`. `temporary` doubles as the word that a call has got so far. */

const work = {
  echo: (_call, value) => value,

  backtrack(call, { path }) {
    call.temporary(String(openSync(path, 'r')));
    return /^(a+)+$/.test(`${'a'.repeat(40)}!`);
  },

  async listen(call) {
    const aborted = once(call.signal, 'abort');
    call.temporary('listening');
    await aborted;
  },

  finish(call, { gate }) {
    call.finishRegardless();
    call.temporary('finishing');
    Atomics.wait(gate, 0, 0);
    return 'whole';
  },
};

if (workerData.data?.starts) {
  Atomics.add(workerData.data.starts, 0, 1);
  // Longer than the pool's patience.
  await delay(400);
  workerData.data.starts[1] ||= workerData.data.starts[0];
}
serveCalls(work, (call) => call);
