import { proxyActivities } from '@temporalio/workflow';

const { shell } = proxyActivities({ startToCloseTimeout: '1 minute' });

export function runCommand(command) {
  return shell(command);
}
