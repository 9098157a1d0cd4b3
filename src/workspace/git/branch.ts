import { isDeepStrictEqual } from 'node:util';
import { alreadyOn, branchLine, noChange, type PublishedBranch } from './branch-line.js';
import { type Branch, commitsSince, freeName, isCheckedOut, listBranches } from './branch-refs.js';
import { gitForBranch, type TreeRequest, writeResultTree } from './branch-tree.js';
import { type Git, GitFailure } from './run-git.js';

export interface BranchRequest extends TreeRequest {
  /** The occurrence, which `message` names in its trailer. */
  id: string;
  prefix: string;
  branch: string;
  /** Whether a name that is taken gets a number, and a change that a branch has already is not published. */
  isReadable: boolean;
  /** What a reply adds to, if it may. */
  earlier?: PublishedBranch;
  message: string;
  sign: boolean;
}

/** A commit to make. `from` is where its branch must still be, and is empty for a branch that must not exist. */
interface Addition {
  name: string;
  parent: string;
  from: string;
}

const mostTries = 8;

/** Commits a result to a branch of the source. Returns a line on what was done. */
export async function commitToBranch(request: BranchRequest, scratch: string): Promise<string> {
  const git = gitForBranch(request.source);
  const tree = await writeResultTree(request, scratch);
  for (let tries = 1; ; tries++) {
    const branches = await listBranches(git);
    const addition = await chooseAddition(git, request, tree, branches);
    if (typeof addition === 'string') {
      return addition;
    }
    try {
      return await add(git, request, tree, addition);
    } catch (error) {
      // Another run or a person may have taken the name, or moved the branch, since it was chosen.
      if (
        !(error instanceof GitFailure) ||
        tries === mostTries ||
        isDeepStrictEqual(await listBranches(git), branches)
      ) {
        throw error;
      }
    }
  }
}

/** The line that `commitToBranch` gave or would have given, if it has nothing left to do. No branch is changed. */
export async function findOnBranch(request: BranchRequest, scratch: string): Promise<string | undefined> {
  const { id, source, branch, isReadable, earlier } = request;
  const git = gitForBranch(source);
  const branches = await listBranches(git);
  const own = (await commitsSince(git, request.commit)).find(({ run }) => run === id);
  if (own) {
    return whereIs(git, request, own);
  }
  if (!isReadable && branches.some(({ name, isLocal }) => isLocal && name === branch)) {
    return `${branch} exists in ${source}`;
  }
  // What can't be made into a tree was not published.
  const tree = isReadable || earlier ? await writeResultTree(request, scratch).catch(() => undefined) : undefined;
  const addition = tree ? await chooseAddition(git, request, tree, branches) : undefined;
  return typeof addition === 'string' ? addition : undefined;
}

/** Text says why there is nothing to add. */
async function chooseAddition(
  git: Git,
  request: BranchRequest,
  tree: string,
  branches: Branch[],
): Promise<Addition | string> {
  const { source, commit: base, branch, isReadable, earlier } = request;
  const hasTree = async (commit: string) => tree === (await git.text(['rev-parse', `${commit}^{tree}`]));
  const last = earlier && (await git.answer(['rev-parse', '--verify', `${earlier.commit}^{commit}`]));
  const kept = branches.find(({ name, commit, isLocal }) => isLocal && name === earlier?.name && commit === last);
  if (kept && (await hasTree(kept.commit))) {
    return `${alreadyOn} ${branchLine(kept, source)}`;
  }
  if (kept && !(await isCheckedOut(git, kept.name))) {
    return { name: kept.name, parent: kept.commit, from: kept.commit };
  }
  if (await hasTree(base)) {
    return noChange;
  }
  const same = isReadable && (await commitsSince(git, base)).find((commit) => commit.tree === tree);
  if (same) {
    return `${alreadyOn} ${await whereIs(git, request, same)}`;
  }
  // On top of sal's last commit, the new branch merges with whatever became of the first.
  const parent = last && !(await hasTree(last)) ? last : base;
  return { name: isReadable ? freeName(branch, branches) : branch, parent, from: '' };
}

/** A reply may add to the branch that a `branchLine` names, so a branch that may be a person's is worded otherwise. */
async function whereIs(git: Git, request: BranchRequest, { commit, run }: { commit: string; run: string }) {
  const { id, prefix, branch, earlier, source } = request;
  const holders = await listBranches(git, `--contains=${commit}`);
  const isOfSal = ({ name, isLocal }: Branch) =>
    isLocal && run !== '' && (prefix ? name.startsWith(prefix) : run === id && [branch, earlier?.name].includes(name));
  const ofSal = holders.filter(isOfSal);
  const name = (ofSal.find((holder) => holder.commit === commit) ?? ofSal[0])?.name;
  return name ? branchLine({ name, commit }, source) : `${holders[0]?.name}, as ${commit.slice(0, 12)}, in ${source}`;
}

async function add(git: Git, { source, message, sign }: BranchRequest, tree: string, { name, parent, from }: Addition) {
  const author = git.with({ ...(await fallbackIdentity(git)), ...process.env });
  const commit = await author.text(['commit-tree', ...(sign ? ['-S'] : []), '-p', parent, tree], message);
  await author.text(['update-ref', '--no-deref', '-m', 'sal: publish a result', `refs/heads/${name}`, commit, from]);
  return branchLine({ name, commit }, source);
}

async function fallbackIdentity(git: Git): Promise<Record<string, string>> {
  if (await git.with({}, ['user.useConfigOnly=true']).answer(['var', 'GIT_COMMITTER_IDENT'])) {
    return {};
  }
  const [name, email] = ['sal', 'sal@localhost'];
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}
