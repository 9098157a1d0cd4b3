import { parentPort, workerData } from 'node:worker_threads';
import { codeOf, type ErrorRecord, messageOf, SalError } from '../../base/errors.js';
import { findNode } from '../graph/find-node.js';
import { projectPath } from '../graph/project.js';
import { runLocalAction } from '../plugins/actions.js';
import { Registry } from '../plugins/registry.js';
import { reportChecker } from '../plugins/report-schemas.js';
import { inBatches } from './in-batches.js';
import { prepareEntries } from './prepare.js';

/* The entry point of the daemon's `ActionThread`. */

export type ActionWork = typeof work;
export type Order = { id: number; name: keyof ActionWork; input: unknown } | { abort: number };

export interface Answer {
  id: number;
  value?: unknown;
  refusal?: ErrorRecord;
  failure?: { message: string; code: string };
}

export interface Place {
  cwd: string;
  timeoutMs: number;
}

const mostKept = 64;
const mostReportBytes = 1024 * 1024;
const registries = new Map<string, Promise<Registry>>();
const checkers = new Map<string, (report: unknown) => string | null>();
const underWay = new Map<number, AbortController>();

function kept<Value>(cache: Map<string, Value>, key: string, make: () => Value): Value {
  if (!cache.has(key)) {
    if (cache.size >= mostKept) {
      cache.clear();
    }
    cache.set(key, make());
  }
  return cache.get(key) as Value;
}

async function registryOf({ cwd, timeoutMs }: Place): Promise<Registry> {
  const project = projectPath(cwd);
  const key = `${timeoutMs} ${project}`;
  const open = () => Registry.open({ state: workerData, project, timeoutMs });
  const opening = kept(registries, key, open);
  const registry = await opening.catch(() => undefined);
  if (registry && !registry.isStale) {
    return registry;
  }
  if (registries.get(key) === opening) {
    registries.delete(key);
  }
  return kept(registries, key, open);
}

const work = {
  async prepare(input: Place & { action: string; node?: string }) {
    return prepareEntries(await registryOf(input), input.action, input.node);
  },

  /** The ids of the actions that are enabled. */
  async actions(input: Place & { localOnly: boolean }) {
    const manifests = (await registryOf(input)).all('action').map(({ manifest }) => manifest);
    return manifests.filter(({ mode }) => mode === 'local' || !input.localOnly).map(({ id }) => id);
  },

  /** Returns the report as JSON. */
  async runLocal(input: Place & { action: string; version: string; nodes: string[] }, signal?: AbortSignal) {
    const registry = await registryOf(input);
    const action = registry.get('action', input.action);
    if (action.manifest.version !== input.version || action.manifest.mode !== 'local') {
      throw new SalError('conflict', `The action has changed since version ${input.version}, which was submitted.`);
    }
    const nodes = [];
    for (const path of input.nodes) {
      nodes.push(await findNode(registry, path));
    }
    const report = await runLocalAction(registry, action, nodes, signal);
    const json = JSON.stringify(report);
    if (Buffer.byteLength(json) > mostReportBytes) {
      throw new SalError('too_large', 'The report is larger than the limit of 1 MiB.');
    }
    return json;
  },

  /** The report comes as text, which can always be posted: a deeply nested value would fail its whole batch. */
  checkReport({ schema, json }: { schema: { digest: string; json: string }; json: string }) {
    return kept(checkers, schema.digest, () => reportChecker(JSON.parse(schema.json), 'action'))(JSON.parse(json));
  },
};

async function answer(id: number, name: keyof ActionWork, input: unknown): Promise<Answer> {
  if (name === 'runLocal') {
    underWay.set(id, new AbortController());
  }
  try {
    return { id, value: await work[name](input as never, underWay.get(id)?.signal) };
  } catch (error) {
    const failure = { message: messageOf(error), code: codeOf(error) };
    return error instanceof SalError ? { id, refusal: error.toJSON() } : { id, failure };
  } finally {
    underWay.delete(id);
  }
}

const reply = inBatches<Answer>((answers) => parentPort?.postMessage(answers));

parentPort?.on('message', (orders: Order[]) => {
  for (const order of orders) {
    if ('abort' in order) {
      underWay.get(order.abort)?.abort();
    } else {
      void answer(order.id, order.name, order.input).then(reply);
    }
  }
});
