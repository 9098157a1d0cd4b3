// A scripted model on loopback, for Anthropic's Messages API and OpenAI's Responses API.
// `node model-server.mjs SCRIPT RECORD`. The JSON file SCRIPT is read again for each request:
//   calls    The tool calls to make, in order.
//   answer   What to say after them.
//   cached   How many tokens each request reads from the cache.
//   fault    `{kind, after, resetsAt}`: how to fail once `after` calls are answered. The kinds are in `faults`.
import { appendFileSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const [scriptPath, recordPath] = process.argv.slice(2);
let lastId = 0;

function messageEvents(request, call, { answer, cached }) {
  const usage = { input_tokens: 1000, output_tokens: 50, cache_read_input_tokens: cached };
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
        { type: 'text_delta', text: answer },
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

function responseEvents(_request, call, { answer, cached }) {
  const id = `resp_${++lastId}`;
  const item = call
    ? { type: 'function_call', call_id: `call_${lastId}`, name: call.name, arguments: JSON.stringify(call.input) }
    : { type: 'message', role: 'assistant', id: `msg_${lastId}`, content: [{ type: 'output_text', text: answer }] };
  const usage = {
    input_tokens: 1000 + cached,
    input_tokens_details: { cached_tokens: cached },
    output_tokens: 50,
    total_tokens: 1050 + cached,
  };
  const saying = [
    { type: 'response.output_item.added', item: { ...item, content: [] } },
    { type: 'response.output_text.delta', item_id: item.id, delta: answer },
  ];
  return [
    { type: 'response.created', response: { id } },
    ...(call ? [] : saying),
    { type: 'response.output_item.done', item },
    { type: 'response.completed', response: { id, usage } },
  ];
}

const apis = {
  '/v1/messages': { events: messageEvents, items: ({ messages }) => messages.flatMap(({ content }) => content) },
  '/v1/responses': { events: responseEvents, items: ({ input }) => input },
};

function refuse(response, status, error, headers) {
  response.writeHead(status, { 'content-type': 'application/json', 'x-should-retry': 'false', ...headers });
  response.end(JSON.stringify({ type: 'error', error }));
}

const faults = {
  login: (response) => refuse(response, 401, { type: 'authentication_error', message: 'invalid x-api-key' }),
  // Agents retry for as long as this header tells them to.
  rate: (response) =>
    refuse(
      response,
      429,
      { type: 'rate_limit_error', message: 'This request would exceed the rate limit for your organization.' },
      { 'retry-after-ms': '1' },
    ),
  allowance(response, { resetsAt }) {
    const resets_at = Math.ceil(resetsAt / 1000);
    const headers = {
      'anthropic-ratelimit-unified-status': 'rejected',
      'anthropic-ratelimit-unified-representative-claim': 'five_hour',
      'anthropic-ratelimit-unified-reset': resets_at,
    };
    refuse(response, 429, { type: 'usage_limit_reached', message: 'The plan is used up.', resets_at }, headers);
  },
  drop(response, _fault, [first]) {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.write(first, () => response.destroy());
  },
};

const server = createServer(async (request, response) => {
  const body = await text(request);
  const api = apis[request.url.split('?')[0]];
  if (!api) {
    return response.writeHead(404).end('{}');
  }
  if (!`${request.headers['x-api-key']} ${request.headers.authorization}`.includes('dummy-key')) {
    return faults.login(response);
  }
  appendFileSync(recordPath, `${body}\n`);
  const { calls = [], answer = 'Done.', cached = 0, fault } = JSON.parse(readFileSync(scriptPath, 'utf8'));
  const asked = JSON.parse(body);
  const answered = api.items(asked).filter(({ type }) => /^(tool_result|function_call_output)$/.test(type)).length;
  // Agents also ask a model for titles and the like, with no tools on offer.
  const call = asked.tools?.some(({ name }) => name === calls[answered]?.name) ? calls[answered] : undefined;
  const events = api
    .events(asked, call, { answer, cached })
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  if (fault && answered >= (fault.after ?? 0)) {
    return faults[fault.kind](response, fault, events);
  }
  response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events.join(''));
});

// Codex tries a WebSocket first, and this status sends it straight to HTTP.
server.on('upgrade', (_request, socket) => socket.end('HTTP/1.1 426 Upgrade Required\r\n\r\n'));
server.listen(0, '127.0.0.1', () => console.log(server.address().port));
