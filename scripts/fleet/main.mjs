import { parseArgs } from 'node:util';
import { Fleet, hasSdk } from '../../test/rigs/temporal/fleet.mjs';
import { findProgram } from '../bench/peers/programs.mjs';
import { runTrial } from './trial.mjs';

/* Usage: node scripts/fleet/main.mjs [--workflows 300] [--seed 1]. See docs/temporal.md#the-trial. */

const { values } = parseArgs({
  options: { workflows: { type: 'string', default: '300' }, seed: { type: 'string', default: '1' } },
});
const program = findProgram('temporal');
if (!program || !hasSdk || !/^[1-9]\d*$/.test(values.workflows)) {
  console.error('It needs `temporal` on PATH, `npm ci --prefix test/rigs/temporal`, and a number for --workflows.');
  process.exit(2);
}

const round = ['worker', 'daemon', 'server', 'daemon', 'worker'];
const fleet = new Fleet();
process.once('SIGINT', () => fleet.stop().then(() => process.exit(130)));
try {
  await fleet.start(program);
  await Promise.all([1, 2, 3].map(() => fleet.addHost()));
  const { outcomes, perHost, violations } = await runTrial(fleet, {
    workflows: Number(values.workflows),
    seed: values.seed,
    faults: [...round, ...round, ...round, 'host'],
    lostAfterMs: 60_000,
    report: console.log,
  });
  console.log('Outcomes:', outcomes, '\nResults by host:', perHost);
  console.log(violations.join('\n') || 'None ran twice, and none was lost in silence.');
  process.exitCode = violations.length > 0 ? 1 : 0;
} finally {
  await fleet.stop();
}
