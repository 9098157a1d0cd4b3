import { fieldOf } from '../../base/dotted-field.js';
import type { Node } from './api.js';
import type { ManifestOf } from './manifests.js';

type Subject = Pick<Node, 'kind' | 'adapter' | 'frontmatter'>;

const canonical = /^\s*(kind|adapter|frontmatter\.[^=\s]+)\s*=(.*)$/s;

export function unknownPreconditions({ preconditions }: ManifestOf): string[] {
  return preconditions.filter((condition) => !canonical.test(condition));
}

/** Conditions on different keys must all hold. Those on one key are alternatives. */
export function meetsPreconditions({ preconditions }: ManifestOf, node: Subject): boolean {
  const held = new Map<string, boolean>();
  for (const condition of preconditions) {
    const [, key, wanted = ''] = canonical.exec(condition) ?? [];
    if (key !== undefined) {
      const values = [fieldOf(node, key)].flat().filter((value) => typeof value !== 'object' && value !== undefined);
      held.set(key, held.get(key) || values.map(String).includes(wanted.trim()));
    }
  }
  return [...held.values()].every(Boolean);
}

/** Everything about an action that can be decided without its code. A node that names no stability is stable. */
export function suitsAction(action: ManifestOf<'action'>, node: Node): boolean {
  const { kind, adapter, stability } = action.precondition ?? {};
  return (
    (kind?.includes(node.kind) ?? true) &&
    (adapter?.includes(node.adapter) ?? true) &&
    (stability?.includes(node.stability ?? 'stable') ?? true) &&
    meetsPreconditions(action, node)
  );
}
