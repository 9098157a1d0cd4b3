import { SalError } from '../../base/errors.js';
import type { Graph } from '../plugins/api.js';
import type { ManifestOf } from '../plugins/manifests.js';
import { meetsPreconditions, unknownPreconditions } from '../plugins/preconditions.js';

/** An audit or renderer with preconditions is offered only for a graph in which some node meets them. */
export function requireOffered(manifest: ManifestOf, { nodes }: Graph): void {
  const { kind, id, preconditions } = manifest;
  const isConditional = preconditions.length > unknownPreconditions(manifest).length;
  if (isConditional && !nodes.some((node) => meetsPreconditions(manifest, node))) {
    throw new SalError(
      'invalid_input',
      `No node meets the preconditions of the ${kind} ${id}: ${preconditions.join(', ')}.`,
    );
  }
}
