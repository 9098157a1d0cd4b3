import { SalError } from '../../base/errors.js';
import { Artifact } from '../artifacts.js';
import { Captured, type Origin } from '../captured.js';
import type { FileContext } from '../context.js';
import { type Entry, indexByPath, totalBytes } from '../entries.js';
import { ancestorsOf } from '../file-names.js';
import { isGitData } from '../ignore-rules.js';
import { mayLeadToMatch, pathMatcher } from '../path-patterns.js';
import { readSteadily, timestampSlackMs } from '../read-steadily.js';
import { boundedListing } from '../root-budget.js';
import { type ScannedEntry, scanOwnTree, scanTree } from '../scan.js';
import { SecretGuard } from '../secret-guard.js';
import { requireWithinLimits } from '../size-budget.js';
import { notOnDisk, type RunSecretValues, type StoredTree, storeTree } from './store-tree.js';

export interface OutputsRequest extends RunSecretValues {
  root: string;
  patterns: string[];
  /** Undefined for work in the source itself, where `startedAt` tells which files the run wrote. */
  origin?: Origin;
  startedAt: number;
  /** The artifact of the outputs that were kept so far. */
  earlier: string | null;
}

export interface Collected extends Partial<StoredTree> {
  files: number;
  bytes: number;
  warnings: string[];
}

/**
 * Stores the outputs in a root together with those kept earlier, which may have come from another root, or have been
 * cleared away before a round of checks. Of each path it keeps what was written last: an output is stored with its
 * ctime as its mtime, because a step can set the latter to anything.
 */
export function collectOutputs(context: FileContext, request: OutputsRequest): Collected {
  const earlier = request.earlier ? storedFiles(new Artifact(context.paths, request.earlier)) : [];
  const latest = latestOfEach(earlier, writtenFiles(context, request));
  requireWithinLimits('The set of outputs', latest, context.limits);
  const guard = new SecretGuard(request.secrets, request.retired);
  const warnings: string[] = [];
  const kept = latest.filter((file) => {
    const refusal = file.location === '' ? undefined : refusalOf(file, guard);
    warnings.push(...(refusal ? [`An output was not kept. ${refusal}`] : []));
    return !refusal;
  });
  const stored = kept.length > 0 ? storeTree(context, kept, request) : undefined;
  return { ...stored, files: kept.length, bytes: totalBytes(kept), warnings };
}

/** A file that has taken a directory's place replaces all that was in it, and the other way round. */
export function latestOfEach<File extends Pick<Entry, 'path' | 'mtime_ms'>>(earlier: File[], present: File[]): File[] {
  const keptAt = new Map(earlier.map(({ path, mtime_ms }) => [path, mtime_ms]));
  const fresh = present.filter(({ path, mtime_ms }) => mtime_ms >= (keptAt.get(path) ?? 0));
  const files = new Set(fresh.map(({ path }) => path));
  const directories = new Set(fresh.flatMap(({ path }) => ancestorsOf(path)));
  const isReplaced = ({ path }: File) =>
    directories.has(path) || [...ancestorsOf(path), path].some((place) => files.has(place));
  return [...earlier.filter((file) => !isReplaced(file)), ...fresh];
}

function writtenFiles(context: FileContext, { root, patterns, origin, startedAt }: OutputsRequest): ScannedEntry[] {
  const matches = pathMatcher(patterns);
  const mayMatch = mayLeadToMatch(patterns);
  const entries = (origin ? scanOwnTree : scanTree)(root, {
    ...boundedListing(context.limits),
    visit: ({ path, location }) => mayMatch(path) && !isGitData(path) && location !== context.paths.state,
  });
  const files = entries.filter(({ type, path }) => type === 'file' && matches(path));
  const written = origin
    ? notAsCaptured(new Captured(context.paths, origin), files)
    : files.filter(({ ctimeMs }) => ctimeMs >= startedAt - timestampSlackMs(ctimeMs));
  return written.map((file) => ({ ...file, mtime_ms: file.ctimeMs }));
}

/** A report that lay in the source, and that nothing wrote again, must not pass for this run's. */
function notAsCaptured(captured: Captured, files: ScannedEntry[]): ScannedEntry[] {
  const originals = indexByPath(files.length > 0 ? captured.entries : []);
  return files.filter((file) => {
    const original = originals.get(file.path);
    if (!original || Math.abs(original.mtime_ms - file.mtime_ms) >= 1) {
      return true;
    }
    if (captured.mentions.text.includes(file.path)) {
      return false;
    }
    return file.size !== original.size || hashOf(file) !== original.sha256;
  });
}

function hashOf(file: ScannedEntry): string | undefined {
  const copy = { ...file };
  readSteadily(copy);
  return copy.sha256;
}

/** Hashes a file. One that holds a secret, or can't be read, costs only itself. */
function refusalOf(file: ScannedEntry, guard: SecretGuard): string | undefined {
  try {
    guard.inspectNames([file]);
    readSteadily(file, { begin: () => guard.begin(file), write: (bytes) => guard.inspect(bytes) });
    return undefined;
  } catch (error) {
    if (error instanceof SalError) {
      return error.message;
    }
    throw error;
  }
}

/** Stored outputs as entries to store again. Their bytes are read only if pruning is moving them to another pack. */
function storedFiles(artifact: Artifact): ScannedEntry[] {
  return artifact.manifest.entries
    .filter(({ type }) => type === 'file')
    .map((entry) => {
      let bytes: Buffer | undefined;
      return {
        ...entry,
        ...notOnDisk,
        get content() {
          bytes ??= artifact.read(entry);
          return bytes;
        },
      };
    });
}
