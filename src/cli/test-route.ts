import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Masker, maskText, spellingsOf } from '../base/masking.js';
import { converse } from '../execute/agents/conversation.js';
import { AgentFailure } from '../execute/agents/failure.js';
import type { AgentHost } from '../execute/agents/host.js';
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
}

const prompt = 'This is a test of the connection. Answer with the one word OK, and use no tool.';
const keptOutputBytes = 8192;

/** Starts a route in an empty directory, with the environment that a step would get, and has it take one turn. */
export async function testRoute(state: string, route: AgentRoute, signal: AbortSignal): Promise<RouteTest> {
  const secrets = secretValues(state, route.secrets);
  const spellings = Object.values(secrets).flatMap(spellingsOf);
  const mask = (text: string) => maskText(text, spellings);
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
    openLog() {
      const masker = new Masker(spellings);
      return { write: (bytes) => keep(masker.push(bytes)), end: () => keep(masker.flush()) };
    },
    permit: () => false,
  };
  try {
    mkdirSync(root);
    const message = await converse(host, async (conversation) => {
      const { name = 'The agent', version } = conversation.agentInfo ?? {};
      const { reply } = await conversation.prompt(prompt);
      return `${[name, version].join(' ').trim()} answered: ${mask(reply).trim().slice(0, 200)}`;
    });
    return { ok: true, reason: null, message, output: output.toString() };
  } catch (error) {
    if (!(error instanceof AgentFailure)) {
      throw error;
    }
    return { ok: false, reason: error.reason, message: mask(error.message), output: output.toString() };
  } finally {
    removeTree(directory);
  }
}
