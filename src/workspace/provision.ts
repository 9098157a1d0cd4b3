import { lstatSync } from 'node:fs';
import { crashPoint } from '../base/crash-points.js';
import { SalError } from '../base/errors.js';
import { publish, syncAll, syncPath } from '../storage/durable.js';
import { Artifact } from './artifacts.js';
import { buildRoot, type RootPlan, withHashes } from './build-root.js';
import { Captured, type Origin } from './captured.js';
import { type CleanRequest, layResult } from './clean-root.js';
import type { FileContext } from './context.js';
import { type Entry, rootDigest } from './entries.js';
import { ancestorsOf, isWithin, onDisk } from './file-names.js';
import type { Layer } from './layers.js';
import { remove } from './reclaim.js';
import { Relocation } from './relocation/relocation.js';
import { scanRoot } from './scan-root.js';
import { settleRoot } from './settle.js';

/** A complete, synced copy of a capture that has no name as a root yet. */
export interface StagedRoot {
  directory: string;
  artifact: string;
  digest: string;
}

interface Request {
  origin: Origin;
  root: string;
  staged?: StagedRoot;
  /** Those of the plan's caches and carried paths that are stored. */
  layers?: Layer[];
  /** The paths of all the plan's caches and carried paths, stored or not. */
  layerPaths?: string[];
  /** An earlier result, for a root that starts with it. */
  start?: CleanRequest;
}

/** Makes `root` a durable copy of a capture, and returns what it holds. A root that exists is only verified. */
export function provision(context: FileContext, request: Request): { digest: string; layers: Layer[] } {
  const { root, staged, layers = [], start } = request;
  try {
    const exists = lstatSync(root, { throwIfNoEntry: false }) !== undefined;
    const made = exists
      ? { digest: verifyExisting(context, request), layers: [] }
      : { digest: publishRoot(context, request), layers };
    return start ? { ...made, digest: layStart(context, start, exists ? 0 : Date.now()) } : made;
  } finally {
    if (staged) {
      remove(context, { path: staged.directory });
    }
  }
}

/** No record names the root yet, so one that can't be completed is taken back. */
function layStart(context: FileContext, start: CleanRequest, changedSince: number): string {
  context.finishRegardless();
  try {
    layResult(context, start);
    crashPoint('root-started');
    return settleRoot(context, { root: start.root, changedSince });
  } catch (error) {
    remove(context, { path: start.root });
    throw error;
  }
}

function publishRoot(context: FileContext, request: Request): string {
  const { origin, root, staged, layers } = request;
  const { directory, digest } =
    staged?.artifact === (origin.times ?? origin.artifact) && !layers?.length
      ? relocateStaged(new Captured(context.paths, origin), root, staged)
      : buildAside(context, request);
  crashPoint('root-staged');
  try {
    context.finishRegardless();
    publish(directory, root);
  } catch (error) {
    remove(context, { path: directory });
    throw error;
  }
  crashPoint('root-published');
  return digest;
}

/** Copies a capture before the name of its root is known. */
export function stageRoot(context: FileContext, { artifact, source }: Pick<Origin, 'artifact' | 'source'>): StagedRoot {
  return { artifact, ...buildAside(context, { origin: { artifact, source, exclude: [] } }) };
}

function buildAside(context: FileContext, plan: RootPlan) {
  const { directory, entries } = buildRoot(context, plan);
  return { directory, digest: rootDigest(entries) };
}

function relocateStaged(captured: Captured, root: string, { directory, digest }: StagedRoot) {
  const hashes = new Relocation(captured, root).apply(directory);
  syncAll(
    directory,
    Array.from(hashes.keys(), (path) => onDisk(`${directory}/${path}`)),
  );
  return { directory, digest: hashes.size > 0 ? rootDigest(withHashes(captured.entries, hashes)) : digest };
}

/** No record says which layers an existing root has, or how much of `start`, so those paths are not compared. */
function verifyExisting(context: FileContext, { origin, root, layerPaths = [], start }: Request): string {
  const captured = new Captured(context.paths, origin);
  const isDirectory = lstatSync(root).isDirectory();
  const entries = isDirectory ? scanRoot(context, root, { changedSince: 0, isSensitive: () => true }) : [];
  const digest = rootDigest(entries);
  new Relocation(captured, root).undo(entries);
  const isOfStart = touchedBy(context, start?.result);
  const isOfCapture = ({ path }: Entry) =>
    !isOfStart(path) && !layerPaths.some((laid) => isWithin(laid, path) || isWithin(path, laid));
  if (!isDirectory || rootDigest(entries.filter(isOfCapture)) !== rootDigest(captured.entries.filter(isOfCapture))) {
    const message = `${root} exists and is not a copy of the capture. It was left untouched.`;
    throw new SalError('conflict', message, 'Move it away.');
  }
  syncPath(context.paths.roots);
  return digest;
}

/** Whether laying a result writes or removes a path. */
function touchedBy({ paths }: FileContext, result?: string | null): (path: string) => boolean {
  const { entries = [], deleted = [] } = result ? new Artifact(paths, result).manifest : {};
  const written = new Set(entries.map(({ path }) => path));
  const touched = new Set([...written, ...deleted].flatMap((path) => [...ancestorsOf(path), path]));
  return (path) => touched.has(path) || ancestorsOf(path).some((ancestor) => written.has(ancestor));
}
