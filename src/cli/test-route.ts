import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { converse } from '../execute/agents/conversation.js';
import { AgentFailure } from '../execute/agents/failure.js';
import type { AgentHost } from '../execute/agents/host.js';
import { Models } from '../execute/agents/models.js';
import { RunSecrets } from '../execute/run-secrets.js';
import { accountEnvironment, definingEnvironment } from '../executors/environment.js';
import { OutputPipes } from '../executors/output-pipes.js';
import type { AgentRoute } from '../protocol/agent-settings.js';
import { removeTree } from '../storage/durable.js';
import { secretValues } from '../storage/secrets-file.js';

export interface RouteTest {
  ok: boolean;
  reason: string | null;
  message: string;
  /** The end of what the agent printed. */
  output: string;
  /** Those that it offers, and the one that the route chooses. */
  models: string[];
  model: string | null;
}

const prompt = 'This is a test of the connection. Answer with the one word OK, and use no tool.';
const keptOutputBytes = 8192;

/** Starts a route in an empty directory, with the environment that a step would get, and has it take one turn. */
export async function testRoute(state: string, route: AgentRoute, signal: AbortSignal): Promise<RouteTest> {
  const secrets = secretValues(state, route.secrets);
  const masking = new RunSecrets(state);
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'sal-agent-')));
  const root = join(directory, 'root');
  let output = Buffer.alloc(0);
  const keep = (bytes: Buffer) => {
    output = Buffer.concat([output, bytes]).subarray(-keptOutputBytes);
  };
  const host: AgentHost = {
    route: { ...route, idleTimeoutMs: Math.min(route.idleTimeoutMs, 2 * route.startTimeoutMs) },
    root,
    signal,
    pipes: new OutputPipes(directory),
    killGraceMs: 2000,
    concurrency: 1,
    launch: ({ command, env }) => ({
      argv: command,
      cwd: root,
      env: { ...accountEnvironment(), ...definingEnvironment(), ...env, ...secrets },
    }),
    secrets: masking,
    openLog() {
      const masker = masking.masker();
      return { write: (bytes) => keep(masker.push(bytes)), end: () => keep(masker.flush()) };
    },
    permit: () => false,
  };
  let models = new Models();
  const seen = () => ({ output: output.toString(), models: models.offered, model: models.current ?? null });
  try {
    mkdirSync(root);
    const message = await converse(host, async (conversation) => {
      const { name = 'The agent', version } = conversation.agentInfo ?? {};
      models = conversation.models;
      const { reply } = await conversation.prompt(prompt);
      return `${[name, version].join(' ').trim()} answered: ${masking.mask(reply).trim().slice(0, 200)}`;
    });
    return { ok: true, reason: null, message, ...seen() };
  } catch (error) {
    if (!(error instanceof AgentFailure)) {
      throw error;
    }
    return { ok: false, reason: error.reason, message: masking.mask(error.message), ...seen() };
  } finally {
    removeTree(directory);
  }
}
