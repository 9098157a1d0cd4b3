// An ACP agent whose work is the shell command in WORK. Its first turn in a root ends in a rate limit.
import { execSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const { WORK, SAL_OCCURRENCE_ID: id } = process.env;
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));

const methods = {
  initialize: () => ({ result: { protocolVersion: 1, agentCapabilities: { loadSession: true } } }),
  'session/new': () => ({ result: { sessionId: id } }),
  'session/load': () => ({ result: {} }),
  'session/prompt'() {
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
    const update = { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: `Answer of ${id}` } };
    send({ method: 'session/update', params: { sessionId: id, update } });
    return { result: { stopReason: 'end_turn' } };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  if (request.id !== undefined) {
    send({ id: request.id, ...methods[request.method]() });
  }
}
