import type { Core } from '../../core/core.js';
import { stored } from '../../core/stored-json.js';
import type { RunResult } from '../../protocol/records.js';
import type { Baseline } from '../../workspace/baseline.js';
import type { CheckOutputs } from '../../workspace/check-outputs.js';
import type { Layer } from '../../workspace/layers.js';
import type { Seal } from '../../workspace/seal.js';

export type RootState =
  /** No root has been published. */
  | { kind: 'unmade' }
  /** The run works in its source. */
  | { kind: 'in-place' }
  /** It had this content when it was last synced, and must still have it. */
  | { kind: 'settled'; digest: string }
  /** An operator has asked to go on from whatever is there. */
  | { kind: 'adopt' };

/** What the ledger knows of a root. */
export interface RootRecord {
  state: RootState;
  checkOutputs: CheckOutputs;
  seal?: Seal;
  baseline?: Baseline;
  layers: Layer[];
  /** Its size before anything ran in it, if its growth is limited. */
  firstBytes?: number;
  result: RunResult | null;
}

/** The seal and the baseline share a column with the checks' outputs, under keys that are no paths. */
const sealKey = '/seal';
const baselineKey = '/baseline';

export function rootRecordOf({ ledger }: Core, id: string): RootRecord {
  const sql = 'SELECT root_digest, check_outputs, layers, root_bytes, result FROM occurrences WHERE id = ?';
  const row = ledger.get<
    Record<'root_digest' | 'check_outputs' | 'layers' | 'result', string | null> & { root_bytes: number | null }
  >(sql, id);
  const {
    [sealKey]: seal,
    [baselineKey]: baseline,
    ...checkOutputs
  } = stored.checkOutputs(row?.check_outputs ?? null) ?? {};
  return {
    state: fromColumn(row?.root_digest ?? null),
    checkOutputs,
    seal: seal === undefined ? undefined : JSON.parse(seal),
    baseline: baseline === undefined ? undefined : JSON.parse(baseline),
    layers: stored.layers(row?.layers ?? null) ?? [],
    firstBytes: row?.root_bytes ?? undefined,
    result: stored.result(row?.result ?? null) ?? null,
  };
}

export function recordRoot({ ledger }: Core, id: string, record: RootRecord): void {
  const { state, checkOutputs, seal, baseline, layers, result } = record;
  ledger.run(
    `UPDATE occurrences
     SET root_digest = ?, check_outputs = ?, layers = ?, result = ?, result_artifact = ? WHERE id = ?`,
    state.kind === 'settled' ? state.digest : state.kind === 'unmade' ? null : state.kind,
    JSON.stringify({
      ...checkOutputs,
      [sealKey]: seal && JSON.stringify(seal),
      [baselineKey]: baseline && JSON.stringify(baseline),
    }),
    layers.length > 0 ? JSON.stringify(layers) : null,
    result && JSON.stringify(result),
    result?.artifact,
    id,
  );
}

export function recordFirstBytes({ ledger }: Core, id: string, bytes: number): void {
  ledger.run('UPDATE occurrences SET root_bytes = ? WHERE id = ?', bytes, id);
}

function fromColumn(text: string | null): RootState {
  if (text === null) {
    return { kind: 'unmade' };
  }
  return text === 'adopt' || text === 'in-place' ? { kind: text } : { kind: 'settled', digest: text };
}
