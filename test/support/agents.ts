import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { linesOf, scratchDirectory } from './files.ts';
import { startHost } from './host.ts';

/**
 * An ACP agent that follows a script. Put `route` under `agents` in settings.
 *
 * Each turn is a list of actions; turns are counted across processes, and the last one repeats. The actions are
 * `{say}`, `{update}`, `{read}`, `{write, content}`, `{terminal, args?, cwd?, env?, background?}`,
 * `{ask: {kind, path?, command?}, granted: [actions]}`, `{together: [actions]}`, `{afterTurn: [actions]}`,
 * `{shell}` (behind the client's back), `{print}`, `{printError}`, `{exit}`, `{hang: true}`, `{fail: {code, message, data}}`,
 * `{flood: method, params, times, padding?}` and `{end: {stopReason?, usage?}}`.
 * Options: `start` (actions before it answers `initialize`), `loadSession`, `session` (more fields for its answers to
 * `session/new` and `session/load`), `loaded` (for the second alone), and any field of a route.
 */
export function scriptedAgent(turns, { start, loadSession, session, loaded, ...route } = {}) {
  const directory = scratchDirectory();
  const [script, record] = ['script.json', 'record.jsonl'].map((name) => join(directory, name));
  writeFileSync(script, JSON.stringify({ turns, start, loadSession, session, loaded }));
  writeFileSync(record, '');

  /** The requests of this method that the agent received, or the answers that it got to its own. */
  const seen = (method) =>
    linesOf(record)
      .map((line) => JSON.parse(line))
      .filter((entry) => entry.method === method);

  return {
    route: { command: [process.execPath, join(import.meta.dirname, 'scripted-agent.mjs'), script, record], ...route },
    seen,
    prompts: () => seen('session/prompt').map(({ params }) => params.prompt[0].text),
  };
}

/** A daemon with a route for each of these agents, under its name. */
export function startHostFor(agents, settings = {}) {
  const routes = Object.entries(agents).map(([name, { route }]) => [name, route]);
  return startHost({ settings: { agents: Object.fromEntries(routes), ...settings } });
}
