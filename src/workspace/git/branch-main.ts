import { messageOf } from '../../base/errors.js';
import { commitToBranch } from './branch.js';

// The `git-branch` connector is a process like any other connector, so that it is swept and looked up like one.
try {
  console.log(await commitToBranch(JSON.parse(process.argv[2] ?? ''), process.cwd()));
} catch (error) {
  console.error(messageOf(error).trim());
  process.exitCode = 1;
}
