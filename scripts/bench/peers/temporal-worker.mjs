import { join } from 'node:path';
import { NativeConnection, Worker } from '@temporalio/worker';
import { run } from '../support/host.mjs';

const worker = await Worker.create({
  connection: await NativeConnection.connect({ address: process.argv[2] }),
  taskQueue: 'bench',
  workflowsPath: join(import.meta.dirname, 'temporal-workflow.mjs'),
  activities: { shell: async (command) => (await run('/bin/sh', ['-c', command])).stdout },
  maxConcurrentActivityTaskExecutions: 2,
});
await worker.run();
