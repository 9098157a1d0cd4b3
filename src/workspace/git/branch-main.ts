import { messageOf } from '../../base/errors.js';
import { commitToBranch, findOnBranch } from './branch.js';

// The `git-branch` connector is a process like any other connector, so that it is swept and looked up like one.
const [part, request = ''] = process.argv.slice(2);
const isLookup = part === 'lookup';
try {
  const line = await (isLookup ? findOnBranch : commitToBranch)(JSON.parse(request), process.cwd());
  if (line === undefined) {
    process.exitCode = 1;
  } else {
    console.log(line);
  }
} catch (error) {
  console.error(messageOf(error).trim());
  // From a lookup, 1 would say that nothing was published.
  process.exitCode = isLookup ? 2 : 1;
}
