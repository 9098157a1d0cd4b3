import * as z from '../../base/zod.js';
import type { NodeWithBody } from './api.js';
import type { Loaded } from './load-plugin.js';
import { suitsAction } from './preconditions.js';
import type { Registry } from './registry.js';

/** An action that says how long it takes gets this many times as long before it counts as hung. */
const patience = 3;

/** The nodes that meet all of an action's preconditions. */
export async function nodesSuiting(registry: Registry, action: Loaded<'action'>, nodes: NodeWithBody[]) {
  const inputs = nodes.filter((node) => suitsAction(action.manifest, node));
  if (!action.methods.includes('accepts')) {
    return inputs;
  }
  const context = { custom: action.manifest.precondition?.custom ?? [] };
  const verdicts = await registry.call(action, { method: 'accepts', inputs, context, returns: z.boolean() });
  return inputs.filter((_, index) => verdicts[index]);
}

/** The nodes of each entry that an action makes of them. */
export function fanOut({ manifest }: Loaded<'action'>, nodes: NodeWithBody[]): NodeWithBody[][] {
  return manifest.fanOutPolicy === 'batch' && nodes.length > 0 ? [nodes] : nodes.map((node) => [node]);
}

/** Returns the report, unchecked. */
export function runLocalAction(
  registry: Registry,
  action: Loaded<'action'>,
  nodes: NodeWithBody[],
  signal?: AbortSignal,
) {
  const { owner, manifest } = action;
  const context = { project: registry.options.project, custom: manifest.precondition?.custom ?? [] };
  const expectedMs = (manifest.expectedDurationSeconds ?? 0) * 1000;
  const timeoutMs = Math.max(registry.options.timeoutMs, expectedMs * patience);
  const storage = registry.storageOf(owner);
  return registry.guarded(action, async () => {
    const process = owner.spare.pop() ?? owner.newProcess();
    const invocation = { kind: 'action', id: manifest.id, method: 'run', inputs: [nodes], context, storage };
    const [report] = (await process.invoke(invocation, { timeoutMs, signal })) as unknown[];
    owner.spare.push(process);
    return report;
  });
}
