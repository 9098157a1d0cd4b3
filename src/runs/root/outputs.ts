import { existsSync } from 'node:fs';
import { crashPoint } from '../../base/crash-points.js';
import { SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import { writeFiles } from '../../core/required-files.js';
import { originOf } from '../../drafts/binding.js';
import type { Binding, Occurrence, RunOutputs } from '../../protocol/records.js';
import { getOccurrence } from '../store.js';
import { secretValuesOf } from './secret-values.js';

interface Owner {
  core: Core;
  occurrence: Pick<Occurrence, 'id'>;
  binding: Binding;
}

interface Where {
  /** The root to look in, if that is not the run's own. */
  root?: string;
  signal?: AbortSignal;
}

const warningsKept = 20;

/** Adds what a root holds now to the run's outputs. What can't be kept is a warning, and never changes an outcome. */
export async function keepOutputs(owner: Owner, where: Where = {}): Promise<void> {
  const { core, occurrence } = owner;
  const found = await outputsAsTheyStand(owner, where);
  if (found) {
    const { outputs, hold } = found;
    crashPoint('outputs-stored');
    const sql = 'UPDATE occurrences SET outputs = ?, outputs_artifact = ? WHERE id = ?';
    await core.ledger.write(() => core.ledger.run(sql, JSON.stringify(outputs), outputs.artifact, occurrence.id));
    core.holds.recorded(hold);
  }
}

/** Records nothing, so the artifact is held only for some minutes. Undefined if there is nowhere to look. */
export async function outputsAsTheyStand(
  { core, occurrence: { id }, binding }: Owner,
  { root, signal }: Where,
): Promise<{ outputs: RunOutputs; hold: object } | undefined> {
  const patterns = binding.plan.outputs;
  if (!patterns?.length) {
    return undefined;
  }
  const { started_at: startedAt, outputs: recorded, root: own } = getOccurrence(core, id);
  if (startedAt === null || !existsSync(root ?? own)) {
    return undefined;
  }
  const earlier = recorded ?? { artifact: null, files: 0, bytes: 0, warnings: [] };
  const withEarlier = (warnings: string[]) => [...new Set([...warnings, ...earlier.warnings])].slice(0, warningsKept);
  try {
    const request = { root: root ?? own, patterns, origin: originOf(binding), startedAt, earlier: earlier.artifact };
    const secrets = secretValuesOf(core, id, binding);
    const collected = await writeFiles(core, 'collectOutputs', { ...request, ...secrets }, { signal });
    const { artifact = null, files, bytes, warnings } = collected;
    return { outputs: { artifact, files, bytes, warnings: withEarlier(warnings) }, hold: collected };
  } catch (error) {
    core.readiness.require();
    const warnings = withEarlier([`The outputs could not be saved. ${SalError.from(error).message}`]);
    return signal?.aborted ? undefined : { outputs: { ...earlier, warnings }, hold: {} };
  }
}
