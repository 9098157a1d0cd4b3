import type { StatePaths } from '../base/state-paths.js';
import { Artifact } from './artifacts.js';
import type { Entry } from './entries.js';
import type { GitFacts } from './git/facts.js';
import { type CapturedTree, IgnoredPaths } from './ignored-paths.js';
import { findMentions, type Mentions, savedMentions, saveMentions } from './relocation/mentions.js';

/** A capture, with what its binding knows of the source that it was taken from. */
export interface Origin {
  artifact: string;
  /** The artifact to read in its place, which has the same files and this capture's mtimes. */
  times?: string;
  source: string;
  /** Other names by which its files may call the source. */
  aliases?: string[];
  exclude: string[];
  git?: GitFacts;
}

/** A stored capture. Each part is read when it is first needed, because a large manifest is slow to open. */
export class Captured {
  #artifact: Artifact | undefined;
  #ignored: IgnoredPaths | undefined;
  #mentions: Mentions | undefined;

  constructor(
    readonly paths: StatePaths,
    readonly origin: Origin,
    /** Its entries, where a capture has just listed them. */
    private readonly scanned?: CapturedTree<Entry> & { mentions: Mentions },
  ) {
    this.#mentions = scanned?.mentions;
  }

  get artifact(): Artifact {
    this.#artifact ??= new Artifact(this.paths, this.origin.times ?? this.origin.artifact);
    return this.#artifact;
  }

  get entries(): Entry[] {
    return (this.scanned ?? this.artifact.manifest).entries;
  }

  get ignored(): IgnoredPaths {
    this.#ignored ??= new IgnoredPaths(
      this.scanned ?? { ...this.artifact.manifest, read: (entry) => this.artifact.read(entry) },
      this.origin.exclude,
      this.origin.git,
    );
    return this.#ignored;
  }

  get mentions(): Mentions {
    const { artifact, source, aliases } = this.origin;
    this.#mentions ??=
      savedMentions(this.paths, artifact, source) ??
      saveMentions(this.paths, artifact, source, findMentions(this.artifact, source, aliases));
    return this.#mentions;
  }
}
