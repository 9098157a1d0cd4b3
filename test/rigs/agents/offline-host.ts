import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { writeTree } from '../../support/files.ts';
import { createHost, salPath } from '../../support/host.ts';
import { needs } from '../../support/needs.ts';

export const installed = join(import.meta.dirname, 'node_modules');

/**
 * A daemon in a network namespace that has only loopback, where a scripted model makes `calls` one after another.
 * Returns the host, the model's address, a reader of the requests that the model got, and `script`, which changes
 * fields of the model's script. `inside` runs `sal` in that namespace.
 */
export async function startOfflineHost(context, calls, settings = {}) {
  needs(context, 'linux', 'root', 'ip', 'unshare', 'nsenter');
  const node = await nodeForAgents(context);
  if (!process.env.CI && !existsSync(installed)) {
    context.skip('needs `npm ci --prefix test/rigs/agents`');
  }
  const host = createHost({ settings });
  const bin = host.path('bin');
  mkdirSync(bin);
  symlinkSync(node, join(bin, 'node'));
  // The rig is installed without scripts, so opencode's own launcher is not set up.
  const opencode = join(installed, `opencode-linux-${process.arch}`, 'bin');
  const system = [dirname(process.execPath), '/usr/bin:/bin:/usr/sbin:/sbin'];
  host.env.PATH = [bin, opencode, join(installed, '.bin'), ...system].join(':');
  const options = { env: host.env, extendEnv: false };
  const [scriptPath, record] = [host.file({ calls }), host.file('')];
  const server = [process.execPath, join(import.meta.dirname, 'model-server.mjs'), scriptPath, record];
  const model = execa('unshare', ['--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...server], options);
  onTestFinished(() => void model.kill());
  const [port] = await Promise.race([once(model.stdout, 'data'), model]);
  const inside = (...args) =>
    execa('nsenter', [`--net=/proc/${model.pid}/ns/net`, process.execPath, salPath, ...args], options);
  await inside('daemon', 'start');
  return {
    host,
    url: `http://127.0.0.1:${Number(port)}`,
    /** What a sandbox must be able to read for an agent to start. */
    readable: [installed, bin, dirname(dirname(node))],
    inside,
    requests: () => readFileSync(record, 'utf8').split('\n').filter(Boolean),
    script: (changes) =>
      writeFileSync(scriptPath, JSON.stringify({ ...JSON.parse(readFileSync(scriptPath, 'utf8')), ...changes })),
  };
}

/** Claude's adapter needs Node 22. */
async function nodeForAgents(context) {
  if (Number.parseInt(process.versions.node, 10) >= 22) {
    return process.execPath;
  }
  needs(context, 'node24');
  return (await execa('node24', ['-p', 'process.execPath'])).stdout;
}

/** Each adds the ready route of its name, pointed at the scripted model. */
export const addRoute = {
  async claude({ host, url }, ...more) {
    await host.ok('secrets', 'set', 'ANTHROPIC_API_KEY', { input: 'dummy-key' });
    const variables = [
      `ANTHROPIC_BASE_URL=${url}`,
      'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1',
      'CLAUDE_CODE_MAX_RETRIES=1',
    ];
    const options = ['--secret=ANTHROPIC_API_KEY', ...variables.map((set) => `--env=${set}`)];
    return host.ok('agents', 'add', 'claude', ...options, ...more);
  },

  async codex({ host, url }) {
    const provider = `name = "scripted"\nbase_url = "${url}/v1"\nrequires_openai_auth = true\nstream_max_retries = 1\n`;
    const settings = `model = "scripted"\nmodel_provider = "scripted"\n[model_providers.scripted]\n${provider}`;
    writeTree(host.env.HOME, { '.codex/config.toml': settings });
    await host.ok('secrets', 'set', 'OPENAI_API_KEY', { input: 'dummy-key' });
    return host.ok('agents', 'add', 'codex', '--secret=OPENAI_API_KEY');
  },

  async opencode({ host, url }) {
    const settings = {
      enabled_providers: ['anthropic'],
      provider: { anthropic: { options: { baseURL: `${url}/v1` } } },
    };
    writeTree(host.env.HOME, { '.config/opencode/opencode.json': JSON.stringify(settings) });
    await host.ok('secrets', 'set', 'ANTHROPIC_API_KEY', { input: 'dummy-key' });
    return host.ok('agents', 'add', 'opencode', '--secret=ANTHROPIC_API_KEY', '--env=OPENCODE_DISABLE_MODELS_FETCH=1');
  },
};
