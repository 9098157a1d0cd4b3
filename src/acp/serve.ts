import { Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import { SalError } from '../base/errors.js';
import { version } from '../base/installation.js';
import { parseCount } from '../base/quantities.js';
import { sentences } from '../base/sentences.js';
import { realPath, typedPath } from '../base/state-paths.js';
import { validate } from '../base/validation.js';
import * as z from '../base/zod.js';
import { Attendance } from '../client/attendance.js';
import type { SalClient } from '../client/client.js';
import { createSession } from '../client/define-job.js';
import { id, offset, type Page, revision } from '../protocol/method.js';
import type { Session } from '../protocol/records.js';
import { Conversation } from './conversation.js';
import { pacedInput } from './paced-input.js';
import { answerPrompt, availableCommands } from './slash-commands.js';
import { inboxKey } from './updates.js';

export interface EditorOptions {
  client: SalClient;
  state: string;
  ensureDaemon(): Promise<unknown>;
}

const listParams = z.object({ offset, all: z.boolean().optional(), session_id: id.optional() }).prefault({});
const ackParams = z.object({ id, revision, request_id: id });

const rpcCodes: Record<string, number> = { invalid_input: -32602, not_found: -32002 };
/** Outside the range that JSON-RPC and ACP reserve, where -32000 would have an editor ask for a login. */
const refused = -31000;

const initialization: acp.InitializeResponse = {
  protocolVersion: acp.PROTOCOL_VERSION,
  agentInfo: { name: 'sal', version },
  authMethods: [],
  agentCapabilities: {
    loadSession: true,
    sessionCapabilities: { list: {}, close: {} },
    _meta: { [inboxKey]: { methods: ['_salaam/inbox/list', '_salaam/inbox/ack'] } },
  },
};

/** Speaks ACP on standard input and output until the editor leaves. Runs go on without it. */
export async function serveEditor({ client, state, ensureDaemon }: EditorOptions): Promise<void> {
  const host = new Attendance(client, state);
  const conversations = new Map<string, Conversation>();

  /** Every request may be the first, and every failure reaches the editor with sal's own code in `data`. */
  const handle =
    <Params, Reply>(work: (params: Params, editor: acp.AgentContext) => Promise<Reply>) =>
    async (context: acp.AgentRequestContext<Params>) => {
      try {
        await ensureDaemon();
        return await work(context.params, context.client);
      } catch (caught) {
        const error = SalError.from(caught);
        const message = sentences(error.message, error.hint);
        throw new acp.RequestError(rpcCodes[error.code] ?? refused, message, error.toJSON());
      }
    };

  const open = async (sessionId: string) => {
    await host.leases.hold(sessionId);
    conversations.get(sessionId)?.stop();
    const conversation = new Conversation(host, connection.client, sessionId);
    conversations.set(sessionId, conversation);
    return conversation;
  };

  const opened = (sessionId: string) => {
    const conversation = conversations.get(sessionId);
    if (!conversation) {
      throw new SalError('not_found', `The session ${sessionId} is not open in this editor.`, 'Load it first.');
    }
    return conversation;
  };

  const { initialize, session } = acp.methods.agent;
  const connection: acp.AgentConnection = acp
    .agent({ name: 'sal' })
    .onRequest(initialize, () => initialization)
    .onRequest(
      session.new,
      handle(async ({ cwd }) => {
        const conversation = await open((await createSession(host, cwd)).id);
        // An editor drops the updates of a session whose id it has not been told yet.
        setImmediate(() => conversation.begin(availableCommands).catch(() => {}));
        return { sessionId: conversation.id };
      }),
    )
    .onRequest(
      session.load,
      handle(async ({ sessionId }) => {
        await (await open(sessionId)).begin(availableCommands);
        return {};
      }),
    )
    .onRequest(
      session.list,
      handle((params) => listSessions(client, params)),
    )
    .onRequest(
      session.close,
      handle(async ({ sessionId }) => {
        const conversation = opened(sessionId);
        conversations.delete(sessionId);
        await conversation.close();
        return {};
      }),
    )
    .onRequest(
      session.prompt,
      handle(({ sessionId, prompt }) => answerPrompt(opened(sessionId), prompt)),
    )
    .onNotification(session.cancel, ({ params }) => conversations.get(params.sessionId)?.endTurn())
    .onRequest(
      '_salaam/inbox/list',
      z.unknown(),
      handle((params) => client.query('inbox.list', validate(listParams, params, 'request'))),
    )
    .onRequest(
      '_salaam/inbox/ack',
      z.unknown(),
      handle((params) => acknowledge(host, validate(ackParams, params, 'request'))),
    )
    .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), pacedInput(process.stdin, process.stdout)));

  void host.attend();
  await connection.closed;
  for (const conversation of conversations.values()) {
    conversation.stop();
  }
  host.end();
}

/** Goes on to the first page that has a match, since an editor may take an empty one for the end. */
async function listSessions(client: SalClient, { cursor, cwd }: acp.ListSessionsRequest) {
  const source = cwd && realPath(typedPath(cwd));
  let sessions: acp.SessionInfo[] = [];
  let offset: number | null = parseCount(cursor ?? '0');
  while (sessions.length === 0 && offset !== null) {
    const page: Page<Session> = await client.query('sessions.list', { offset });
    sessions = page.items
      .filter((session) => !source || session.cwd === source)
      .map(({ id, cwd, created_at }) => ({ sessionId: id, cwd, updatedAt: new Date(created_at).toISOString() }));
    offset = page.next_offset;
  }
  return { sessions, nextCursor: offset?.toString() };
}

async function acknowledge(host: Attendance, { id, revision, request_id }: z.output<typeof ackParams>) {
  const { session_id } = (await host.client.query('inbox.inspect', { item_id: id })).item;
  if (session_id !== null && (await host.leases.credentialFor(session_id)) === undefined) {
    const isOpen = host.leases.standing(session_id) !== undefined;
    const hint = isOpen ? 'Another client does. Send /takeover in that session.' : 'Load that session first.';
    throw new SalError('not_controller', `This editor doesn't control the item's session, ${session_id}.`, hint);
  }
  const params = { item_id: id, revision, request_id };
  return host.send({ label: `Acknowledge ${id}`, method: 'inbox.ack', params, session_id });
}
