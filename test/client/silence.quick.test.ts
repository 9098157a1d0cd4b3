import { Duplex } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { SalClient } from '../../dist/client/index.js';

/** A client of a stand-in daemon, which answers `hello` for as long as it is awake, and nothing else ever. */
function clientOfSlowDaemon() {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'setTimeout', 'clearTimeout'] });
  const daemon = { isAwake: true };
  const stream = new Duplex({
    read() {},
    write(line, _encoding, done) {
      const { id, method } = JSON.parse(line);
      if (method === 'hello' && daemon.isAwake) {
        this.push(`${JSON.stringify({ id, result: {} })}\n`);
      }
      done();
    },
  });
  const client = new SalClient({ open: async () => stream });
  onTestFinished(() => {
    client.close();
    vi.useRealTimers();
  });
  return { client, daemon };
}

test('a request may take an hour, but not once the daemon has gone silent', async () => {
  const { client, daemon } = clientOfSlowDaemon();
  await client.hello();
  const failures = [];
  client.query('daemon.overview', {}).catch((error) => failures.push(error));
  client.mutate('sessions.create', { cwd: '/', request_id: 'mine' }).catch((error) => failures.push(error));

  await vi.advanceTimersByTimeAsync(3_600_000);
  expect(failures).toEqual([]);

  daemon.isAwake = false;
  await vi.advanceTimersByTimeAsync(40_000);
  const message = expect.stringContaining('has stopped answering');
  expect(failures).toMatchObject([
    { exitCode: 6, message },
    { exitCode: 7, message, details: { request_id: 'mine' } },
  ]);
});

test('a connection that asks nothing is left open', async () => {
  const { client, daemon } = clientOfSlowDaemon();
  const hello = await client.hello();
  daemon.isAwake = false;
  await vi.advanceTimersByTimeAsync(3_600_000);
  expect(await client.hello()).toBe(hello);
});
