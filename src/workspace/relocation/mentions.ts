import { realPath, type StatePaths } from '../../base/state-paths.js';
import type { Artifact } from '../artifacts.js';
import { readCache, writeCache } from '../cache-files.js';
import type { Entry } from '../entries.js';
import { ancestorsOf, isWithin } from '../file-names.js';
import { isMarker } from '../generated.js';
import { isGitData } from '../ignore-rules.js';
import type { CapturedTree } from '../ignored-paths.js';
import { notePath } from '../store/layout.js';
import { PathText } from './path-text.js';

/** Which files of a capture name its source by an absolute path. */
export interface Mentions {
  /** The source's path, and others that lead to it through links. */
  names: string[];
  text: string[];
  /** Binary files, and any too large to rewrite. */
  opaque: string[];
}

export const largestTextBytes = 128 * 1024 * 1024;
const largestMarkerBytes = 4 * 1024 * 1024;

export type Mention = 'none' | 'text' | 'opaque';

/** Notes the files that name a source, as their bytes pass by. */
export class MentionFinder {
  readonly #path: PathText;
  readonly #names: string[];
  readonly #found = new Map<Entry, Mention>();
  #entry: Entry | undefined;
  #isBinary = false;
  #tail: Buffer | undefined;

  constructor(
    source: string,
    private readonly tree: CapturedTree<Entry>,
    aliases: string[] = [],
  ) {
    this.#names = [...new Set([source, ...aliases, ...aliasesOf(source, tree)])];
    this.#path = pathTextIn(tree.entries, this.#names);
  }

  get mentions(): Mentions {
    const pathsOf = (kind: Mention) =>
      [...this.#found].flatMap(([{ path }, mention]) => (mention === kind ? path : [])).sort();
    return { names: this.#names, text: pathsOf('text'), opaque: pathsOf('opaque') };
  }

  /** All but its bytes that decides whether a file names the source. */
  get terms(): string {
    const isShort = this.#names.some((name) => name.lastIndexOf('/') === 0);
    return JSON.stringify([this.#names, isShort ? childrenOf(this.tree.entries) : []]);
  }

  /** Undefined for a file that is not searched. */
  of(entry: Entry): Mention | undefined {
    return isWorthSearching(entry.path) ? (this.#found.get(entry) ?? 'none') : undefined;
  }

  /** Takes what an earlier search found in a file. False if it has yet to be searched. */
  recall(entry: Entry, mention: Mention | undefined): boolean {
    if (mention === undefined) {
      return !isWorthSearching(entry.path);
    }
    if (mention !== 'none' && isWorthSearching(entry.path)) {
      this.#found.set(entry, mention);
    }
    return true;
  }

  begin(entry: Entry): void {
    this.#entry = isWorthSearching(entry.path) ? entry : undefined;
    this.#found.delete(entry);
    this.#isBinary = false;
    this.#tail = undefined;
  }

  inspect(piece: Buffer): void {
    const entry = this.#entry;
    if (!entry) {
      return;
    }
    const isWhole = piece.length === entry.size;
    const isFound = this.#found.has(entry) || this.#path.spellingIn(piece) !== undefined || this.#isAcrossSeam(piece);
    this.#isBinary ||= (!isWhole || isFound) && piece.includes(0);
    if (isFound) {
      this.#found.set(entry, this.#isBinary || entry.size > largestTextBytes ? 'opaque' : 'text');
    }
    this.#tail = isWhole ? undefined : Buffer.from(piece.subarray(-this.#path.overlap));
  }

  #isAcrossSeam(piece: Buffer): boolean {
    const seam = this.#tail && Buffer.concat([this.#tail, piece.subarray(0, this.#path.overlap)]);
    return seam !== undefined && this.#path.spellingIn(seam) !== undefined;
  }
}

export function pathTextIn(entries: Entry[], names: string[]): PathText {
  let children: Set<string> | undefined;
  return new PathText(names, () => {
    children ??= new Set(childrenOf(entries));
    return children;
  });
}

function childrenOf(entries: Entry[]): string[] {
  return entries.map(({ path }) => path).filter((path) => !path.includes('/'));
}

/** Python corrects the path in its bytecode as it loads it, and of git's own files only hooks are ever run. */
function isWorthSearching(path: string): boolean {
  return !path.endsWith('.pyc') && (!isGitData(path) || path.includes('.git/hooks/'));
}

/** Some tools keep a path as it was typed, links and all. The files in which they record their set-up show how. */
function aliasesOf(source: string, tree: CapturedTree<Entry>): string[] {
  const recordsSetUp = ({ type, path, size }: Entry) =>
    type === 'file' && size <= largestMarkerBytes && (isMarker(path) || /(\.pth|bin\/activate)$/.test(path));
  const text = tree.entries
    .filter(recordsSetUp)
    .map((entry) => tree.read(entry).toString())
    .join('\n');
  const paths = new Set(text.match(/(?<=^|[\s="'])\/[^\n"';]{1,1024}/gm));
  const directories = new Set(
    [...paths].filter((path) => !isWithin(source, path)).flatMap((path) => [...ancestorsOf(path), path]),
  );
  return [...directories].filter(
    (path) => path !== source && !/\0|\/\.{0,2}(\/|$)/.test(path) && realPath(path) === source,
  );
}

/*
 * Mentions depend on the source as well as on the artifact, which captures of several sources may share. So they lie
 * beside it, and are worked out again from its files where they are missing. Losing them costs only time.
 */

export function saveMentions(paths: StatePaths, artifact: string, source: string, mentions: Mentions): Mentions {
  writeCache(notePath(paths, artifact, 'mentions', source), mentions);
  return mentions;
}

export function savedMentions(paths: StatePaths, artifact: string, source: string): Mentions | undefined {
  return readCache(notePath(paths, artifact, 'mentions', source));
}

export function findMentions(artifact: Artifact, source: string, aliases?: string[]): Mentions {
  const { entries } = artifact.manifest;
  const finder = new MentionFinder(source, { entries, read: (entry) => artifact.read(entry) }, aliases);
  for (const entry of entries.filter(({ type, path }) => type === 'file' && isWorthSearching(path))) {
    finder.begin(entry);
    artifact.copy(entry, (piece) => finder.inspect(piece));
  }
  return finder.mentions;
}
