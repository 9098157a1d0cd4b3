// An ACP agent that does what a JSON script says: `node scripted-agent.mjs SCRIPT RECORD`. See `agents.ts`.
// It speaks JSON-RPC by hand, so that it shares no code with the client that it tests and can also misbehave.
import { execSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';

const [scriptPath, recordPath] = process.argv.slice(2);
const script = JSON.parse(readFileSync(scriptPath, 'utf8'));
const answers = new Map();
const forever = () => new Promise(() => {});
let sessionId;
let lastId = 0;
let cancelTurn = () => {};

const record = (entry) => appendFileSync(recordPath, `${JSON.stringify(entry)}\n`);
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const update = (fields) => send({ method: 'session/update', params: { sessionId, update: fields } });

function request(method, params) {
  send({ id: ++lastId, method, params: { sessionId, ...params } });
  return new Promise((settle) => answers.set(lastId, settle));
}

async function served(method, params) {
  const { result, error } = await request(method, params);
  record({ method, result, error: error?.message });
  return result;
}

const actions = {
  say: (text) => update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } }),
  update,
  read: (path, { line, limit }) => served('fs/read_text_file', { path: resolve(path), line, limit }),
  write: (path, { content }) => served('fs/write_text_file', { path: resolve(path), content }),
  shell: (command) => execSync(command, { stdio: ['ignore', 2, 2] }),
  print: (text) => process.stdout.write(text),
  printError: (text) => process.stderr.write(text),
  exit: (code) => process.exit(code),
  hang: forever,
  fail: (error) => Promise.reject(error),
  afterTurn: (list) => void setImmediate(() => perform(list)),
  together: (list) => Promise.all(list.map((action) => perform([action]))),

  /** Sends one request a fixed number of times, and reads nothing from then on. */
  async flood(method, { params, times, padding = 0 }) {
    process.stdin.pause();
    setInterval(() => {}, 60_000);
    const request = {
      sessionId,
      ...params,
      path: params?.path && resolve(params.path),
      _meta: { pad: 'x'.repeat(padding) },
    };
    for (let count = 0; count < times; count++) {
      if (!send({ id: ++lastId, method, params: request })) {
        await once(process.stdout, 'drain');
      }
    }
    await forever();
  },

  async terminal(command, { args, cwd, env, outputByteLimit, background }) {
    const terminal = await served('terminal/create', { command, args, cwd, env, outputByteLimit });
    if (terminal && !background) {
      await request('terminal/wait_for_exit', terminal);
      await served('terminal/output', terminal);
      await request('terminal/release', terminal);
    }
  },

  /** As Claude's adapter does: the kind and the paths come only with the announcement. */
  async ask({ kind, title = kind, path, command }, { granted = [] }) {
    const toolCallId = `call-${lastId}`;
    update({ sessionUpdate: 'tool_call', toolCallId, kind, title, locations: path ? [{ path: resolve(path) }] : [] });
    const options = ['allow_always', 'allow_once', 'reject_once'].map((name) => ({ kind: name, name, optionId: name }));
    const toolCall = { toolCallId, rawInput: { command } };
    const { result } = await request('session/request_permission', { toolCall, options });
    const choice = result?.outcome.optionId ?? 'cancelled';
    record({ method: 'session/request_permission', choice });
    await perform(choice === 'allow_once' ? granted : []);
  },
};

async function perform(list) {
  for (const action of list) {
    const [[name, value]] = Object.entries(action);
    await actions[name]?.(value, action);
  }
}

const methods = {
  async initialize() {
    await perform(script.start ?? []);
    const agentCapabilities = { loadSession: script.loadSession ?? true };
    return { protocolVersion: 1, agentCapabilities, agentInfo: { name: 'scripted', version: '1.0' } };
  },
  'session/new'() {
    sessionId = `session-${process.pid}`;
    return { sessionId, ...script.session };
  },
  'session/load'(params) {
    sessionId = params.sessionId;
    actions.say('played back');
    return { ...script.session, ...script.loaded };
  },
  'session/set_mode': () => ({}),
  'session/set_model': () => ({}),
  'session/set_config_option': () => ({ configOptions: [] }),
  'session/cancel': () => cancelTurn({ stopReason: 'cancelled' }),
  'session/prompt'() {
    const taken = readFileSync(recordPath, 'utf8').match(/^{"method":"session\/prompt"/gm).length;
    const turn = script.turns[taken - 1] ?? script.turns.at(-1);
    return new Promise((settle, reject) => {
      cancelTurn = settle;
      perform(turn).then(() => settle({ stopReason: 'end_turn', ...turn.find(({ end }) => end)?.end }), reject);
    });
  },
};

createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params, ...answer } = JSON.parse(line);
  if (!method) {
    return answers.get(id)?.(answer);
  }
  record({ method, params, pid: process.pid });
  try {
    const result = await methods[method](params);
    return id === undefined || send({ id, result });
  } catch (error) {
    return send({ id, error: { code: error.code ?? -32603, message: error.message, data: error.data } });
  }
});
