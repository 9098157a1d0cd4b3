import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { converse } from '../agents/conversation.js';
import { AgentFailure } from '../agents/failure.js';
import type { AgentHost } from '../agents/host.js';
import { maskText, spellingsOf } from '../base/masking.js';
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
const keptOutputLength = 8192;

/** Starts a route in an empty directory, with the environment that a step would get, and has it take one turn. */
export async function testRoute(state: string, route: AgentRoute, signal: AbortSignal): Promise<RouteTest> {
  const secrets = secretValues(state, route.secrets);
  const mask = (text: string) => maskText(text, Object.values(secrets).flatMap(spellingsOf));
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'sal-agent-')));
  const root = join(directory, 'root');
  let output = '';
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
    log(text) {
      output = mask(`${output}${text}`).slice(-keptOutputLength);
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
    return { ok: true, reason: null, message, output };
  } catch (error) {
    if (!(error instanceof AgentFailure)) {
      throw error;
    }
    return { ok: false, reason: error.reason, message: mask(error.message), output };
  } finally {
    removeTree(directory);
  }
}
