import { SalError } from '../../base/errors.js';
import { Recent } from '../../base/recent.js';
import { serveCalls, type ThreadCall } from '../../base/threads/serve.js';
import { findNode } from '../graph/find-node.js';
import { type Project, projectPath } from '../graph/project.js';
import { runLocalAction } from '../plugins/actions.js';
import { Registry } from '../plugins/registry.js';
import { reportChecker } from '../plugins/report-schemas.js';
import { prepareEntries, type Wanted } from './prepare.js';

/* The entry point of the daemon's `ActionThread`. */

export type ActionWork = typeof work;

interface Context {
  call: ThreadCall;
  state: string;
}

export interface Place {
  cwd: string;
  timeoutMs: number;
}

const mostReportBytes = 1024 * 1024;
const registries = new Recent<Promise<Registry>>(64);
const checkers = new Recent<(report: unknown) => string | null>(64);

async function registryOf(state: string, { cwd, timeoutMs }: Place): Promise<Registry> {
  const project = projectPath(cwd);
  const key = `${timeoutMs} ${project}`;
  const open = () => registries.get(key) ?? registries.set(key, Registry.open({ state, project, timeoutMs }));
  const opening = open();
  const registry = await opening.catch(() => undefined);
  if (registry && !registry.isStale) {
    return registry;
  }
  if (registries.get(key) === opening) {
    registries.delete(key);
  }
  return open();
}

const work = {
  async prepare({ state }: Context, input: Place & Wanted & Pick<Project, 'rules'>) {
    return prepareEntries({ registry: await registryOf(state, input), rules: input.rules }, input);
  },

  /** The ids of the actions that are enabled. */
  async actions({ state }: Context, input: Place & { localOnly: boolean }) {
    const manifests = (await registryOf(state, input)).all('action').map(({ manifest }) => manifest);
    return manifests.filter(({ mode }) => mode === 'local' || !input.localOnly).map(({ id }) => id);
  },

  /** Returns the report as JSON. */
  async runLocal({ state, call }: Context, input: Place & { action: string; version: string; nodes: string[] }) {
    const registry = await registryOf(state, input);
    const action = registry.get('action', input.action);
    if (action.manifest.version !== input.version || action.manifest.mode !== 'local') {
      throw new SalError('conflict', `The action has changed since version ${input.version}, which was submitted.`);
    }
    const nodes = [];
    for (const path of input.nodes) {
      nodes.push(await findNode(registry, path));
    }
    const report = await runLocalAction(registry, action, nodes, call.signal);
    const json = JSON.stringify(report);
    if (Buffer.byteLength(json) > mostReportBytes) {
      throw new SalError('too_large', 'The report is larger than the limit of 1 MiB.');
    }
    return json;
  },

  /** The report comes as text, which can always be posted: a deeply nested value would fail its whole batch. */
  checkReport(_context: Context, { schema, json }: { schema: { digest: string; json: string }; json: string }) {
    const { digest } = schema;
    const check = checkers.get(digest) ?? checkers.set(digest, reportChecker(JSON.parse(schema.json), 'action'));
    return check(JSON.parse(json));
  },
};

serveCalls<Context, string>(work, (call, state) => ({ call, state }));
