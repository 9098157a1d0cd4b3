import { statSync } from 'node:fs';
import { SalError } from '../base/errors.js';
import {
  linkWarnings,
  mentionWarnings,
  onlyWarnings,
  searchPathWarnings,
  unmatchedWarnings,
} from './capture-warnings.js';
import { Captured } from './captured.js';
import type { FileContext } from './context.js';
import { totalBytes } from './entries.js';
import { boundFacts } from './git/bound-facts.js';
import type { GitFacts } from './git/facts.js';
import { readWhole } from './read-steadily.js';
import { MentionFinder, savedMentions, saveMentions } from './relocation/mentions.js';
import type { ScannedEntry } from './scan.js';
import { type Source, scanSource } from './scan-source.js';
import { SecretGuard, type Secrets } from './secret-guard.js';
import { requireSpace } from './size-budget.js';
import { SourceCache } from './source-cache.js';
import { mayBeNew, type Stored, storeArtifact } from './store/store-artifact.js';

export interface Capture extends Stored {
  files: number;
  bytes: number;
  git?: GitFacts;
  warnings: string[];
}

interface Request extends Source {
  secrets?: Secrets;
  protect: string[];
  only?: string[];
  deliverables?: string[];
  keyFiles?: string[];
  /** The PATH of the run's commands, if its programs must come from the capture. */
  searchPath?: string;
  /** The directory that the capture stands for, which is `source` unless that is a checkout of it. */
  home: string;
  /** Whether the run will find its root at that path too, so that no file can lead it to the source. */
  isMirrored: boolean;
}

const tries = 3;
const warningsShown = 20;

/** Stores a directory as an artifact. It reads only the files that have changed, and writes only new contents. */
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
  const cache = new SourceCache(context.paths, source, request.secrets);
  const { entries, repositories, links, ...scan } = await scanSource(context, request);
  const tracked_ignored = repositories.facts?.repositories.flatMap(({ tracked }) => tracked ?? []) ?? [];
  const tree = { entries, tracked_ignored, read: (entry: ScannedEntry) => readWhole({ ...entry }) };
  const files = entries.filter((entry) => entry.type === 'file');
  const finder = new MentionFinder(home, tree);
  cache.fill(files, finder);
  const stored = store(context, request, { entries, tracked_ignored }, finder);
  cache.save(files, finder);
  const { mentions } = finder;
  if (JSON.stringify(savedMentions(context.paths, stored.digest, home)) !== JSON.stringify(mentions)) {
    saveMentions(context.paths, stored.digest, home, mentions);
  }
  const capturedWith = (git?: GitFacts) =>
    new Captured(context.paths, { artifact: stored.digest, source: home, exclude, git }, { ...tree, mentions });
  if (repositories.facts) {
    const { ignored } = capturedWith(repositories.facts);
    await repositories.askTracked(ignored.presumedGenerated(mentions.text));
  }
  const git = repositories.facts && boundFacts(repositories.facts);
  const captured = capturedWith(git?.facts);
  const warnings = [
    unmatchedWarnings(captured, 'protect', request.protect),
    onlyWarnings(captured, request.only, request.deliverables),
    unmatchedWarnings(captured, 'key_files', request.keyFiles),
    searchPathWarnings(captured, request.searchPath),
    request.isMirrored ? [] : mentionWarnings(captured),
    git?.warnings ?? [],
    scan.warnings,
    linkWarnings(captured, links),
  ].flat();
  const more = warnings.length - warningsShown;
  const shown = more > 0 ? [...warnings.slice(0, warningsShown), `There are ${more} more like these.`] : warnings;
  return { ...stored, files: files.length, bytes: totalBytes(files), git: git?.facts, warnings: shown };
}

function store(
  context: FileContext,
  { secrets }: Request,
  { entries, tracked_ignored }: { entries: ScannedEntry[]; tracked_ignored: string[] },
  finder: MentionFinder,
): Stored {
  // There must be room for a root as well, or the job would be accepted only to block.
  requireSpace(context.paths, entries, mayBeNew(context, entries));
  const guard = new SecretGuard(secrets);
  guard.inspectNames(entries);
  return storeArtifact(context, { entries, particulars: { tracked_ignored }, inspectors: [guard, finder] });
}
