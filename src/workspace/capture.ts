import { statSync } from 'node:fs';
import { SalError } from '../base/errors.js';
import { linkWarnings, mentionWarnings, protectWarnings, searchPathWarnings } from './capture-warnings.js';
import { Captured } from './captured.js';
import type { FileContext } from './context.js';
import { totalBytes, treeDigest } from './entries.js';
import { boundFacts } from './git/bound-facts.js';
import type { GitFacts } from './git/facts.js';
import { HashCache } from './hash-cache.js';
import type { CapturedTree } from './ignored-paths.js';
import { readSteadily, readWhole } from './read-steadily.js';
import { MentionFinder, saveMentions } from './relocation/mentions.js';
import type { ScannedEntry } from './scan.js';
import { type Source, scanSource } from './scan-source.js';
import { SecretGuard, type Secrets } from './secret-guard.js';
import { requireSpace } from './size-budget.js';
import { reuseArtifact, storeArtifact } from './store-artifact.js';

export interface Capture {
  digest: string;
  files: number;
  bytes: number;
  reused: boolean;
  git?: GitFacts;
  warnings: string[];
}

interface Request extends Source {
  secrets?: Secrets;
  protect: string[];
  /** The PATH of the run's commands, if its programs must come from the capture. */
  searchPath?: string;
  /** The directory that the capture stands for, which is `source` unless that is a checkout of it. */
  home: string;
  /** Whether the run will find its root at that path too, so that no file can lead it to the source. */
  isMirrored: boolean;
}

const tries = 3;
const warningsShown = 20;

/** Stores a directory as an artifact, unless one with the same content is stored already. */
export async function capture(context: FileContext, source: Request): Promise<Capture> {
  if (!statSync(source.source, { throwIfNoEntry: false })?.isDirectory()) {
    throw new SalError('invalid_input', `The directory ${source.source} no longer exists.`);
  }
  for (let attempt = 1; ; attempt++) {
    try {
      return await captureOnce(context, source);
    } catch (error) {
      if (!(error instanceof SalError && error.details?.unsteady) || attempt === tries) {
        throw error;
      }
    }
  }
}

async function captureOnce(context: FileContext, request: Request): Promise<Capture> {
  const { source, home, exclude } = request;
  const cache = new HashCache(context.paths, source);
  const { entries, repositories, links, ...scan } = await scanSource(context, request);
  const tracked_ignored = repositories.facts?.repositories.flatMap(({ tracked }) => tracked ?? []) ?? [];
  const tree = { entries, tracked_ignored, read: (entry: ScannedEntry) => readWhole({ ...entry }) };
  const files = entries.filter((entry) => entry.type === 'file');
  cache.fill(files);
  const { digest, reused } = store(context, request, tree, files);
  cache.save(files);
  const capturedWith = (git?: GitFacts) =>
    new Captured(context.paths, { artifact: digest, source: home, exclude, git }, tree);
  if (repositories.facts) {
    const { ignored, mentions } = capturedWith(repositories.facts);
    await repositories.askTracked(ignored.presumedGenerated(mentions.text));
  }
  const git = repositories.facts && boundFacts(repositories.facts);
  const captured = capturedWith(git?.facts);
  const warnings = [
    protectWarnings(captured, request.protect),
    searchPathWarnings(captured, request.searchPath),
    request.isMirrored ? [] : mentionWarnings(captured),
    git?.warnings ?? [],
    scan.warnings,
    linkWarnings(captured, links),
  ].flat();
  const more = warnings.length - warningsShown;
  const shown = more > 0 ? [...warnings.slice(0, warningsShown), `There are ${more} more like these.`] : warnings;
  return { digest, files: files.length, bytes: totalBytes(files), reused, git: git?.facts, warnings: shown };
}

function store(context: FileContext, request: Request, tree: CapturedTree<ScannedEntry>, files: ScannedEntry[]) {
  const { entries, tracked_ignored } = tree;
  const known = digestIfCheap(entries, files);
  const reused = known !== undefined && reuseArtifact(context, known);
  // There must be room for a root as well, or the job would be accepted only to block.
  requireSpace(context.paths.state, entries, reused ? 1 : 2);
  if (reused) {
    return { digest: known, reused };
  }
  const finder = new MentionFinder(request.home, tree);
  const digest = storeArtifact(context, entries, { tracked_ignored }, [new SecretGuard(request.secrets), finder]);
  saveMentions(context.paths, digest, request.home, finder.mentions);
  return { digest, reused };
}

/** Where most hashes are unknown, it is quicker to hash while storing than to read everything twice. */
function digestIfCheap(entries: ScannedEntry[], files: ScannedEntry[]): string | undefined {
  const unknown = files.filter((file) => file.sha256 === undefined);
  const isMuch = unknown.length > files.length / 4 || totalBytes(unknown) > totalBytes(files) / 4;
  if (isMuch && HashCache.isWorthKeeping(unknown)) {
    return undefined;
  }
  for (const file of unknown) {
    readSteadily(file);
  }
  return treeDigest(entries);
}
