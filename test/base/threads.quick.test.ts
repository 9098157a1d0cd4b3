import { fstatSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ThreadPool } from '../../dist/base/threads/pool.js';
import { projectRoot } from '../support/files.ts';

const entry = join(projectRoot, 'test/support/thread-work.mjs');

function openPool(options) {
  const pool = new ThreadPool({ entry, mostThreads: 1, callsAtOnce: 1, idleMs: 60_000, graceMs: 0, ...options });
  onTestFinished(() => pool.close());
  return pool;
}

/** Cancels a call once its work has begun, after calling `meanwhile` with what the work said. */
function cancelMidway(pool, name, input, meanwhile = () => {}) {
  const cancellation = new AbortController();
  const onTemporary = (word) => {
    meanwhile(word);
    cancellation.abort(new Error('enough'));
  };
  return pool.run(name, input, { signal: cancellation.signal, onTemporary });
}

function inodeOf(descriptor) {
  try {
    return fstatSync(descriptor).ino;
  } catch {
    return undefined;
  }
}

test.for([1, 8])('a backtracking call is cancelled, and the next runs (%i at once)', async (callsAtOnce) => {
  const pool = openPool({ callsAtOnce });
  let descriptor;
  let behind;
  const stuck = cancelMidway(pool, 'backtrack', { path: entry }, (word) => {
    descriptor = Number(word);
    behind = pool.run('echo', 'next');
  });
  await expect(stuck).rejects.toThrow('enough');
  expect(inodeOf(descriptor)).not.toBe(statSync(entry).ino);
  expect(await behind).toBe('next');
});

test('work that awaits hears its signal, without waiting for the grace', async () => {
  const pool = openPool({ callsAtOnce: 8, graceMs: 3_600_000 });
  await expect(cancelMidway(pool, 'listen')).rejects.toThrow('enough');
});

test('a call that is finishing gives its value, and one that waits behind it is cancelled at once', async () => {
  const pool = openPool();
  const gate = new Int32Array(new SharedArrayBuffer(4));
  const behind = new AbortController();
  const finishing = cancelMidway(pool, 'finish', { gate }, () => behind.abort(new Error('unwanted')));
  await expect(pool.run('echo', 1, { signal: behind.signal })).rejects.toThrow('unwanted');
  Atomics.store(gate, 0, 1);
  Atomics.notify(gate, 0);
  expect(await finishing).toBe('whole');
});

test('a thread that cannot start fails its call', async () => {
  await expect(openPool({ entry: join(projectRoot, 'missing.js') }).run('echo', 1)).rejects.toThrow('missing.js');
});

test('no thread is added while one is still starting', async () => {
  const starts = new Int32Array(new SharedArrayBuffer(8));
  const pool = openPool({ mostThreads: 4, data: { starts } });
  expect(await Promise.all([1, 2, 3].map((value) => pool.run('echo', value)))).toEqual([1, 2, 3]);
  const [, begunBeforeFirstWasReady] = starts;
  expect(begunBeforeFirstWasReady).toBe(1);
});
