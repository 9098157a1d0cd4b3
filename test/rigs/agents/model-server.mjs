// A scripted model on loopback, for Anthropic's Messages API and OpenAI's Responses API.
// `node model-server.mjs CALLS RECORD`: it makes the tool calls in the JSON list CALLS in order, and then says "Done."
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const [calls, recordPath] = [JSON.parse(process.argv[2]), process.argv[3]];
let lastId = 0;

/** Agents also ask a model for titles and the like, with no tools on offer. */
function nextCall({ tools = [] }, answered) {
  const call = calls[answered];
  return tools.some(({ name }) => name === call?.name) ? call : undefined;
}

function messageEvents(request) {
  const blocks = request.messages.flatMap(({ content }) => content);
  const call = nextCall(request, blocks.filter(({ type }) => type === 'tool_result').length);
  const usage = { input_tokens: 1000, output_tokens: 50 };
  const message = {
    id: `msg_${++lastId}`,
    type: 'message',
    role: 'assistant',
    model: request.model,
    content: [],
    usage,
  };
  const [content_block, delta] = call
    ? [
        { type: 'tool_use', id: `toolu_${lastId}`, name: call.name, input: {} },
        { type: 'input_json_delta', partial_json: JSON.stringify(call.input) },
      ]
    : [
        { type: 'text', text: '' },
        { type: 'text_delta', text: 'Done.' },
      ];
  return [
    { type: 'message_start', message },
    { type: 'content_block_start', index: 0, content_block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage },
    { type: 'message_stop' },
  ];
}

function responseEvents(request) {
  const call = nextCall(request, request.input.filter(({ type }) => type === 'function_call_output').length);
  const id = `resp_${++lastId}`;
  const item = call
    ? { type: 'function_call', call_id: `call_${lastId}`, name: call.name, arguments: JSON.stringify(call.input) }
    : { type: 'message', role: 'assistant', id: `msg_${lastId}`, content: [{ type: 'output_text', text: 'Done.' }] };
  const usage = { input_tokens: 1000, output_tokens: 50, total_tokens: 1050 };
  return [
    { type: 'response.created', response: { id } },
    { type: 'response.output_item.done', item },
    { type: 'response.completed', response: { id, usage } },
  ];
}

const eventsByPath = { '/v1/messages': messageEvents, '/v1/responses': responseEvents };

const server = createServer(async (request, response) => {
  const body = await text(request);
  const eventsFor = eventsByPath[request.url.split('?')[0]];
  if (!eventsFor) {
    return response.writeHead(404).end('{}');
  }
  if (!`${request.headers['x-api-key']} ${request.headers.authorization}`.includes('dummy-key')) {
    const error = { type: 'authentication_error', message: 'invalid x-api-key' };
    response.writeHead(401, { 'content-type': 'application/json', 'x-should-retry': 'false' });
    return response.end(JSON.stringify({ type: 'error', error }));
  }
  appendFileSync(recordPath, `${body}\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const events = eventsFor(JSON.parse(body));
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
});

// Codex tries a WebSocket first, and this status sends it straight to HTTP.
server.on('upgrade', (_request, socket) => socket.end('HTTP/1.1 426 Upgrade Required\r\n\r\n'));
server.listen(0, '127.0.0.1', () => console.log(server.address().port));
