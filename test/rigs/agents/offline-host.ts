import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { createHost, salPath } from '../../support/host.ts';
import { needs } from '../../support/needs.ts';

export const installed = join(import.meta.dirname, 'node_modules');

/**
 * A daemon in a network namespace that has only loopback, where a scripted model makes `calls` one after another.
 * Returns the host, the model's address, and a reader of the requests that the model got.
 */
export async function startOfflineHost(context, calls, settings = {}) {
  needs(context, 'linux', 'root', 'ip', 'unshare', 'nsenter');
  if (!process.env.CI && !existsSync(installed)) {
    context.skip('needs `npm ci --prefix test/rigs/agents`');
  }
  const PATH = [join(installed, '.bin'), dirname(process.execPath), '/usr/bin:/bin:/usr/sbin:/sbin'].join(':');
  const host = createHost({ settings, env: { PATH } });
  const options = { env: host.env, extendEnv: false };
  const record = host.file('');
  const server = [process.execPath, join(import.meta.dirname, 'model-server.mjs'), JSON.stringify(calls), record];
  const model = execa('unshare', ['--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...server], options);
  onTestFinished(() => void model.kill());
  const [port] = await Promise.race([once(model.stdout, 'data'), model]);
  await execa('nsenter', [`--net=/proc/${model.pid}/ns/net`, process.execPath, salPath, 'daemon', 'start'], options);
  const requests = () => readFileSync(record, 'utf8').split('\n').filter(Boolean);
  return { host, url: `http://127.0.0.1:${Number(port)}`, requests };
}
