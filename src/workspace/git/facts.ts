/** What git said of one repository when its files were captured. Rules are in the syntax of .gitignore. */
export interface RepositoryFacts {
  /** Its top in the capture. Empty for the repository that the source is, or lies in. */
  path: string;
  /** Where the source lies in it, with a final `/`. Absent if the source is its top. */
  prefix?: string;
  /** The .gitignore files above the source, by their directory in the repository. */
  rules_above?: Record<string, string>;
  /** The rules of `core.excludesFile`, where they differ from `GitFacts.global_rules`. */
  global_rules?: string;
  /** The rules of `info/exclude`. */
  local_rules?: string;
  ignore_case?: boolean;
  /**
   * Paths in the capture that it tracks although a rule matches them. One that ends in `/` stands for every captured
   * file in that directory.
   */
  tracked?: string[];
}

/**
 * What a capture's files don't tell of git's view of them. It belongs to a binding and not to an artifact, because
 * captures of the same files share one artifact.
 */
export interface GitFacts {
  /** The rules of the user's `core.excludesFile`. */
  global_rules?: string;
  /** Absent for SHA-1. */
  object_format?: 'sha256';
  /** Each comes before those that it holds. */
  repositories: RepositoryFacts[];
}
