import { parentPort, workerData } from 'node:worker_threads';
import { codeOf, type ErrorRecord, messageOf, SalError } from '../base/errors.js';
import type { FileContext } from './context.js';
import { type Operations, operations } from './operations.js';

export type ThreadMessage =
  | { progress: { phase: string; done: number; total: number | null } }
  | { value: unknown }
  | { refusal: ErrorRecord }
  | { failure: { code: string; message: string } };

const progressEveryMs = 200;
let reportAt = 0;

const send = (message: ThreadMessage) => parentPort?.postMessage(message);

const context: FileContext = {
  paths: workerData,
  progress(phase, done, total) {
    if (performance.now() >= reportAt) {
      reportAt = performance.now() + progressEveryMs;
      send({ progress: { phase, done, total } });
    }
  },
};

parentPort?.on('message', async ({ name, input }: { name: keyof Operations; input: never }) => {
  reportAt = performance.now() + progressEveryMs;
  try {
    send({ value: await operations[name](context, input) });
  } catch (error) {
    const failure = { code: codeOf(error), message: messageOf(error) };
    send(error instanceof SalError ? { refusal: error.toJSON() } : { failure });
  }
});
