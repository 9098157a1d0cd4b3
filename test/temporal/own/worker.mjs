import { join } from 'node:path';
import { NativeConnection, Worker } from '@temporalio/worker';

/* A user's own worker, which has no daemon. */

const worker = await Worker.create({
  connection: await NativeConnection.connect({ address: process.argv[2] }),
  taskQueue: 'own',
  workflowsPath: join(import.meta.dirname, 'workflows.mjs'),
});
console.log('{}');
await worker.run();
