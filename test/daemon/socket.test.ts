import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import Database from 'better-sqlite3';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { LineSplitter } from '../../dist/base/lines.js';
import { statePaths } from '../../dist/base/state-paths.js';
import { methods } from '../../dist/protocol/methods.js';
import { startHost } from '../support/host.ts';

const request = (id, method, params = {}) => `${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`;
const hello = request(0, 'hello', { protocol: 1 });

async function openSocket(host) {
  const socket = connect(statePaths(host.state).socket);
  onTestFinished(() => socket.destroy());
  await once(socket, 'connect');
  return socket;
}

async function openLines(host) {
  const socket = await openSocket(host);
  const lines = createInterface({ input: socket })[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value);
  const ask = (bytes) => {
    socket.write(bytes);
    return next();
  };
  return { socket, next, ask };
}

test('a wrong message gets a JSON-RPC error, changes nothing and leaves the connection usable', async () => {
  const host = await startHost();
  const before = await host.client.query('events.read', {});
  const { ask } = await openLines(host);
  expect((await ask(request(1, 'daemon.status'))).error.message).toContain('opens with `hello`');
  expect((await ask(request(0, 'hello', { protocol: 99, future: true }))).result.protocol).toBe(1);
  const wrong = [
    ['{"jsonrpc":\n', -32700, 'invalid_input'],
    ['[]\n', -32600, 'invalid_input'],
    ['null\n', -32600, 'invalid_input'],
    [request(1, 'constructor'), -32601, 'unknown_method'],
    [request(1, 'jobs.run', { job_id: 'j', key: 'k', revision: 1, cwd: '/' }), -32602, 'invalid_input'],
    [request(1, 'sessions.create', { cwd: '/tmp\0' }), -32602, 'invalid_input'],
    [request(1, 'sessions.create', { cwd: '/tmp', epoch: 'earlier' }), -32000, 'stale_revision'],
    [request(1, 'sessions.create', { cwd: `/${'x'.repeat(3 * 1024 * 1024)}` }), -32600, 'too_large'],
  ];
  for (const [bytes, code, name] of wrong) {
    expect((await ask(bytes)).error).toMatchObject({ code, data: { code: name } });
  }
  expect((await ask(request(2, 'events.read'))).result).toEqual(before);
  const huge = host.submit({ objective: 'x'.repeat(1024 * 1024), steps: [{ command: 'true' }] });
  await expect(huge).rejects.toMatchObject({ code: 'too_large', exitCode: 2 });
});

test('lines are the same however the bytes are cut, and a long one costs only itself', () => {
  const line = fc.string({ unit: 'grapheme', minLength: 1, maxLength: 20 }).map((text) => JSON.stringify(text));
  const property = fc.property(fc.array(line), fc.integer({ min: 1, max: 90 }), (lines, size) => {
    const seen = [];
    const splitter = new LineSplitter(
      40,
      (text) => seen.push(text),
      () => seen.push(null),
    );
    const bytes = Buffer.from(lines.map((text) => `${text}\n`).join(''));
    for (let start = 0; start < bytes.length; start += size) {
      splitter.push(bytes.subarray(start, start + size));
    }
    expect(seen).toEqual(lines.map((text) => (Buffer.byteLength(text) > 40 ? null : text)));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('random bytes, and random values for every method, get a clear answer from the same daemon', async () => {
  const host = await startHost();
  const { pid } = await host.daemon();
  const { ask } = await openLines(host);
  await ask(hello);
  for (const bytes of fc.sample(fc.uint8Array({ maxLength: 200 }), { seed: 1, numRuns: 200 })) {
    expect((await ask(Buffer.from([63, ...bytes.filter((byte) => byte !== 10), 10]))).error.code).toBe(-32700);
  }
  // No value is an absolute path, so nothing outside the test's directory can be named.
  const value = fc
    .oneof(fc.jsonValue(), fc.string({ maxLength: 8 }), fc.nat(3))
    .filter((found) => !JSON.stringify(found).includes('/'));
  for (const [name, { params }] of Object.entries(methods).filter(([name]) => name !== 'daemon.stop')) {
    const fields = Object.keys(params.shape).filter((field) => field !== 'wait_ms');
    const input = fields.length > 0 ? fc.dictionary(fc.constantFrom(...fields), value) : value;
    for (const sample of fc.sample(input, { seed: 2, numRuns: 20 })) {
      const reply = await ask(request(1, name, sample));
      expect(reply.error?.data.code, `${name} ${JSON.stringify([sample, reply])}`).not.toBe('internal');
    }
  }
  expect(await host.daemon()).toMatchObject({ pid, ready: true });
});

test('a client that never reads, and a thousand idle ones, do not hurt the rest', async () => {
  const host = await startHost();
  const { occurrence } = await host.run({ steps: [{ command: 'seq 100000' }] });
  const { pid } = await host.daemon();
  await Promise.all(Array.from({ length: 1000 }, () => openSocket(host)));
  const deaf = await openSocket(host);
  // Each reply is a third of a megabyte, so answering them all would take 16 GB.
  deaf.write(hello + request(1, 'occurrences.log', { occurrence_id: occurrence.id }).repeat(50_000));
  await once(deaf, 'readable');
  expect((await host.run({ steps: [{ command: 'true' }] })).occurrence.state).toBe('succeeded');
  expect(deaf.writableLength).toBeGreaterThan(0);
  expect((await host.daemon()).pid).toBe(pid);
});

test('a client that closes its own side still gets its replies', async () => {
  const host = await startHost();
  const { socket, next } = await openLines(host);
  socket.end(hello + request(1, 'sessions.create', { cwd: host.workspace() }));
  expect([(await next()).id, (await next()).result.session.id]).toEqual([0, expect.stringMatching(/^ses_/)]);
});

test('the event log refuses to be rewritten', async () => {
  const host = await startHost();
  await host.restart(() => {
    const ledger = new Database(join(host.state, 'ledger.db'));
    expect(() => ledger.exec(`UPDATE events SET type = 'other'`)).toThrow('append-only');
    ledger.close();
  });
});
