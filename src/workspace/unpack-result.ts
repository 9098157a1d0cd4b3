import { Artifact, withResult } from './artifacts.js';
import type { FileContext } from './context.js';
import { ancestorsOf } from './file-names.js';
import { requireSpace } from './size-budget.js';
import { unpackUnder } from './unpack.js';

interface Request {
  capture: string;
  result: string | null;
  destination: string;
}

/** Fills an empty directory with the tree that was verified: the capture, with the result's changes. */
export function unpackResult({ paths }: FileContext, request: Request): void {
  const capture = new Artifact(paths, request.capture);
  const result = request.result ? new Artifact(paths, request.result) : undefined;
  const entries = withResult(capture.manifest.entries, result?.manifest);
  requireSpace(paths, entries);
  const changed = new Set(result?.manifest.entries);
  const leaves = new Set(entries.filter(({ type }) => type !== 'directory').map(({ path }) => path));
  // Where a file or a link took a directory's place, the ignored files that were in it have nowhere to go.
  for (const entry of entries.filter(({ path }) => !ancestorsOf(path).some((ancestor) => leaves.has(ancestor)))) {
    unpackUnder(request.destination, result && changed.has(entry) ? result : capture, entry);
  }
}
