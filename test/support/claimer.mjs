// Claims entries until none is left, printing each id: `node claimer.mjs STATE PROJECT`.
// After a lost reply it repeats the request under the same id, as a careful outside runner would.
import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { SalClient } from '../../dist/client/index.js';

const [state, cwd] = process.argv.slice(2);
const client = new SalClient({ state });

async function claim(request_id) {
  try {
    return (await client.mutate('queue.claim', { cwd, request_id })).entry;
  } catch (error) {
    if (!['unreachable', 'acceptance_unknown'].includes(error.code)) {
      throw error;
    }
    await delay(100);
    return claim(request_id);
  }
}

for (let entry = await claim(randomUUID()); entry; entry = await claim(randomUUID())) {
  console.log(entry.id);
}
client.close();
