import { Artifact, withResult } from './artifacts.js';
import { ignoredChanges, saveBaseline } from './baseline.js';
import { type CheckOutputs, isCheckOutput, markAsCheckOutputs, removeCheckOutputs } from './check-outputs.js';
import type { FileContext } from './context.js';
import { changesBetween, rootDigest } from './entries.js';
import { type RootRequest, viewRoot } from './root-view.js';
import { scanRoot } from './scan-root.js';
import { sealOf } from './seal.js';

/** After a check: which files of the frozen result it rewrote, and which files it added. */
export function auditRoot(context: FileContext, request: RootRequest & { result: string | null }) {
  const view = viewRoot(context, request);
  const { captured, rules, entries } = view;
  const result = request.result ? new Artifact(context.paths, request.result).manifest : undefined;
  const differences = changesBetween(withResult(captured.entries, result), entries);
  const changes = differences.filter(({ path }) => rules.counts(path) || rules.isGuarded(path));
  return {
    digest: view.digest,
    rewritten: changes.filter(({ before }) => before).map(({ path }) => path),
    checkOutputs: markAsCheckOutputs(changes.flatMap(({ before, after }) => (!before && after) || [])),
    seal: request.patterns.protect.length > 0 ? sealOf(view) : undefined,
  };
}

/** Records the ignored files after `setup`, which may fill them. Steps must then leave the protected ones alone. */
export function sealRoot(context: FileContext, request: RootRequest & { owner: string }) {
  const view = viewRoot(context, request);
  return {
    seal: request.patterns.protect.length > 0 ? sealOf(view) : undefined,
    baseline: saveBaseline(context.paths, request.owner, ignoredChanges(view, request, view.entries)),
  };
}

/** Before a round of checks: removes what earlier rounds added, so that it sees the result alone. Returns the digest. */
export function clearCheckOutputs(context: FileContext, request: { root: string; checkOutputs: CheckOutputs }): string {
  const entries = scanRoot(context, request.root, {});
  const outputs = new Set(entries.filter((entry) => isCheckOutput(request.checkOutputs, entry)));
  context.finishRegardless();
  removeCheckOutputs(request.root, [...outputs]);
  return rootDigest(entries.filter((entry) => !outputs.has(entry)));
}
