import { EventEmitter, once } from 'node:events';
import { Readable, Writable } from 'node:stream';
import { pathToFileURL } from 'node:url';
import * as acp from '@agentclientprotocol/sdk';
import { expect, onTestFinished, test } from 'vitest';
import { scriptedAgent } from '../support/agents.ts';
import { createHost, startHost } from '../support/host.ts';

const inboxKey = 'salaam.dev/inbox';
const { agent, client } = acp.methods;

/** The SDK's own client, as an editor that has started `sal acp`. */
async function openEditor(host, onPermission = () => ({ outcome: { outcome: 'cancelled' } })) {
  const bridge = host.sal('acp', { buffer: false });
  const notifications = [];
  const arrivals = new EventEmitter();
  const connection = acp
    .client({ name: 'editor' })
    .onRequest(client.session.requestPermission, onPermission)
    .onNotification(client.session.update, ({ params }) => {
      notifications.push(params);
      arrivals.emit('update');
    })
    .connect(acp.ndJsonStream(Writable.toWeb(bridge.stdin), Readable.toWeb(bridge.stdout)));
  const leave = () => {
    bridge.stdin.end();
    return bridge;
  };
  onTestFinished(leave);
  const request = (method, params) => connection.agent.request(method, params);
  await request(agent.initialize, { protocolVersion: acp.PROTOCOL_VERSION });
  return {
    notifications,
    request,
    leave,
    create: async (cwd) => (await request(agent.session.new, { cwd, mcpServers: [] })).sessionId,
    load: (sessionId) => request(agent.session.load, { sessionId, cwd: host.directory, mcpServers: [] }),
    prompt: (sessionId, text, ...more) =>
      request(agent.session.prompt, { sessionId, prompt: [{ type: 'text', text }, ...more] }),
    endTurn: (sessionId) => connection.agent.notify(agent.session.cancel, { sessionId }),
    /** The first notification, past or to come, that has this text in it. */
    async hear(text) {
      const find = () => notifications.find((notification) => JSON.stringify(notification).includes(text));
      while (!find()) {
        await once(arrivals, 'update');
      }
      return find();
    },
  };
}

test('an editor opens a session with no daemon running, runs plans, sees their progress and cancels', async () => {
  const host = createHost();
  const editor = await openEditor(host);
  const cwd = host.workspace({ 'my plan.yaml': 'steps: [{ key: greet, command: "echo hel\'\'lo" }]' });
  const sessionId = await editor.create(cwd);
  const { availableCommands } = (await editor.hear('available_commands_update')).update;
  expect(availableCommands.map(({ name }) => name)).toEqual(['status', 'run', 'inbox', 'cancel', 'takeover']);

  await editor.prompt(sessionId, 'touch anything');
  await editor.hear('sal takes these commands');
  await editor.prompt(sessionId, '/run missing.yaml');
  await editor.hear('there is no such file.\\nSend /run PLAN, or /run -- COMMAND');
  await editor.prompt(sessionId, '/inbox next');
  await editor.hear('is not a whole number');
  expect(await editor.prompt(sessionId, '/run my plan.yaml')).toEqual({ stopReason: 'end_turn' });
  const updates = editor.notifications.map(({ update }) => update);
  expect(updates.findLast(({ entries }) => entries).entries).toMatchObject([{ content: 'greet', status: 'completed' }]);
  expect(updates.findLast(({ status }) => status).status).toBe('completed');
  expect(JSON.stringify(updates)).toContain('hello');
  await editor.prompt(sessionId, '/run');
  await editor.hear('nothing new was started');
  const uri = pathToFileURL(`${cwd}/my plan.yaml`).href;
  await editor.prompt(sessionId, '/run ', { type: 'resource_link', name: 'my plan.yaml', uri });

  const turn = editor.prompt(sessionId, `/run -- echo '\`\`\`'; ${host.gate().command}`);
  const output = (await editor.hear('\\nwaiting')).update;
  expect(output.content[0].content.text).toBe('````text\n```\nwaiting\n````');
  await editor.endTurn(sessionId);
  expect(await turn).toEqual({ stopReason: 'cancelled' });
  await editor.prompt(sessionId, '/status');
  await editor.hear(`Occurrence  ${output.toolCallId} running`);
  await editor.prompt(sessionId, '/cancel');
  const { items } = await host.client.query('occurrences.list', {});
  expect(items.map(({ state }) => state)).toEqual(['cancelled', 'succeeded', 'succeeded']);
  const elsewhere = { cwd: host.workspace() };
  await Promise.all(Array.from({ length: 32 }, () => host.client.mutate('sessions.create', elsewhere)));
  expect((await editor.request(agent.session.list, { cwd: `${cwd}/` })).sessions).toHaveLength(3);
  expect((await editor.leave()).exitCode).toBe(0);
});

test('the inbox is listed in pages, and acknowledged only with control of the source session', async () => {
  const host = await startHost();
  const cwd = host.workspace();
  const { occurrence } = await host.run({ steps: [{ command: 'false' }] }, cwd);
  const { session_id } = occurrence;
  await host.run({ steps: [{ command: 'true' }] }, cwd);
  const editor = await openEditor(host);
  const page = await editor.request('_salaam/inbox/list', {});
  expect(page).toEqual(await host.client.query('inbox.list', {}));
  expect((await editor.request('_salaam/inbox/list', { offset: 1 })).items).toEqual([page.items[1]]);

  const [item] = page.items;
  const ack = (params) => editor.request('_salaam/inbox/ack', { id: item.id, revision: 1, request_id: 'a', ...params });
  const refusal = { data: { code: 'not_controller' } };
  await expect(ack()).rejects.toMatchObject(refusal);
  await host.client.query('sessions.acquire', { session_id });
  await editor.load(session_id);
  await expect(ack()).rejects.toMatchObject(refusal);
  const told = await editor.hear(inboxKey);
  expect(told._meta[inboxKey].items).toEqual([item]);
  expect(told.update.content.text).toContain(`needs you  ${item.id}, revision 1`);

  await editor.prompt(session_id, '/takeover');
  await host.client.query('sessions.acquire', { session_id, takeover: true });
  await editor.hear('has taken over');
  await expect(ack()).rejects.toMatchObject(refusal);

  await editor.prompt(session_id, '/takeover');
  await host.killDaemon();
  await expect(ack({ request_id: undefined })).rejects.toMatchObject({ code: -32602, data: { code: 'invalid_input' } });
  await expect(ack({ revision: 2, request_id: 'b' })).rejects.toMatchObject({ data: { code: 'stale_revision' } });
  const acknowledged = await ack();
  expect(acknowledged.item).toMatchObject({ state: 'acknowledged', acknowledged_revision: 1 });
  expect(await ack()).toEqual(acknowledged);
  await editor.hear('nothing is open');
  expect((await host.wait(occurrence.id)).occurrence.state).toBe('failed');
  await expect(editor.load('ses_none')).rejects.toMatchObject({ data: { code: 'not_found' } });
});

test('approvals arrive as permission requests, each bound to its operation', async () => {
  const commands = ['make dismissed', 'make denied', 'make elsewhere'];
  const actions = commands.map((command) => ({
    ask: { kind: 'execute', command },
    granted: [{ say: `may ${command}` }],
  }));
  const { route } = scriptedAgent([[...actions, { say: 'Done.' }]]);
  const host = await startHost({ settings: { agents: { scripted: route } } });
  const asked = [];
  const editor = await openEditor(host, async ({ params: { toolCall, options }, signal }) => {
    const { command } = toolCall.rawInput;
    const choose = (kind) => ({
      outcome: 'selected',
      optionId: options.find((option) => option.kind === kind).optionId,
    });
    asked.push(command);
    if (command === 'make elsewhere') {
      const withdrawn = once(signal, 'abort');
      await host.ok('approvals', 'deny', toolCall.toolCallId, '--takeover');
      await withdrawn;
    } else if (asked.length > 1) {
      return { outcome: choose(command === 'make denied' ? 'reject_once' : 'allow_once') };
    }
    return { outcome: { outcome: 'cancelled' } };
  });
  const { id, session_id } = await host.submit({ agent: 'scripted', steps: [{ instruction: 'Build.' }] });
  await editor.load(session_id);

  // A dismissed request is made again at the next command.
  while (asked.length < 2) {
    await editor.prompt(session_id, '/status');
  }
  await host.wait(id);
  expect(asked).toEqual([commands[0], ...commands]);
  expect((await host.output(id)).match(/may make \w+/g)).toEqual(['may make dismissed']);
  const { items } = await host.client.query('approvals.list', { all: true });
  expect(items.map(({ state }) => state).sort()).toEqual(['approved', 'denied', 'denied']);
});
