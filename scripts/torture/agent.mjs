// An ACP agent whose work is the shell command in WORK. Its first turn in a root ends in a rate limit.
// Given an entry of the queue, it notes that in the file that its argument names, and reports.
import { execSync } from 'node:child_process';
import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const { WORK, SAL_ENTRY_ID, SAL_OCCURRENCE_ID: id = SAL_ENTRY_ID } = process.env;
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));

const methods = {
  initialize: () => ({ result: { protocolVersion: 1, agentCapabilities: { loadSession: true } } }),
  'session/new': () => ({ result: { sessionId: id } }),
  'session/load': () => ({ result: {} }),
  'session/prompt'() {
    if (SAL_ENTRY_ID) {
      appendFileSync(process.argv[2], `start ${id}\n`);
      const safety = { injectionDetected: false, contentQuality: 'clean' };
      return answer(JSON.stringify({ summary: id, confidence: 1, safety }));
    }
    execSync(WORK, { stdio: 'ignore' });
    if (!existsSync(`${id}.refused`)) {
      writeFileSync(`${id}.refused`, '');
      const data = { resetsAt: new Date(Date.now() + 100).toISOString() };
      send({
        method: 'session/update',
        params: { sessionId: id, update: { sessionUpdate: 'usage_update', used: 1, size: 9 } },
      });
      return { error: { code: -32003, message: 'Spent', data } };
    }
    return answer(`Answer of ${id}`);
  },
};

function answer(text) {
  const update = { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } };
  send({ method: 'session/update', params: { sessionId: id, update } });
  return { result: { stopReason: 'end_turn' } };
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  if (request.id !== undefined) {
    send({ id: request.id, ...methods[request.method]() });
  }
}
