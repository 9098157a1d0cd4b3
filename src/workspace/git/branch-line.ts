/** The key of the trailer by which a commit names the run that made it. */
export const occurrenceTrailer = 'Sal-Occurrence';

/** A branch of the source, and the commit that sal left it at. */
export interface PublishedBranch {
  name: string;
  commit: string;
}

/** How `git-branch` names its branch in its last line, which becomes the effect's detail. */
export function branchLine({ name, commit }: PublishedBranch, source: string): string {
  return `branch ${name} at ${commit.slice(0, 12)} in ${source}`;
}

export const alreadyOn = 'the same change is already on';
export const noChange = 'git sees no change, so no branch was made';

/** Whether an effect's detail says that `git-branch` had nothing to add. */
export function addedNothing(detail: string): boolean {
  return detail.startsWith(alreadyOn) || detail === noChange;
}

/** The branch that an effect's detail names. Its commit is abbreviated. */
export function branchIn(detail: string): PublishedBranch | undefined {
  const [, name, commit] = /\bbranch (\S+) at ([0-9a-f]{12}) in /.exec(detail) ?? [];
  return name && commit ? { name, commit } : undefined;
}
