import { messageOf } from '../../base/errors.js';
import { type BranchRequest, commitToBranch, findOnBranch } from './branch.js';
import { gitForBranch } from './branch-tree.js';
import { syncBranches } from './sync-branches.js';

// The `git-branch` connector is a process like any other connector, so that it is swept and looked up like one.
const [part, json = ''] = process.argv.slice(2);
const isLookup = part === 'lookup';
try {
  const request: BranchRequest = JSON.parse(json);
  const line = await (isLookup ? findOnBranch : commitToBranch)(request, process.cwd());
  if (line === undefined) {
    process.exitCode = 1;
  } else {
    await syncBranches(gitForBranch(request.source));
    console.log(line);
  }
} catch (error) {
  console.error(messageOf(error).trim());
  // From a lookup, 1 would say that nothing was published.
  process.exitCode = isLookup ? 2 : 1;
}
