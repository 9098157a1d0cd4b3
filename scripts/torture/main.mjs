import { spawnSync } from 'node:child_process';
import { parseArgs } from 'node:util';
import { removeTree } from '../../dist/storage/durable.js';
import { audit } from './audit.mjs';
import { faults } from './faults.mjs';
import { settle } from './operator.mjs';
import { seededRandom } from './random.mjs';
import { restoreAndAudit } from './restore.mjs';
import { Rig } from './rig.mjs';
import { sabotages } from './sabotage.mjs';
import { hold, Violation } from './violation.mjs';
import { Round } from './workload.mjs';

const usage = `Usage: npm run torture -- [--seed N] [--rounds N] [--faults ${Object.keys(faults)}]
                          [--filesystem ext4|xfs] [--sabotage ${Object.keys(sabotages).join('|')}]`;

/** History grows for this long before a fresh disk is taken. */
const roundsPerDisk = 100;
const roundTimeoutMs = 180_000;

const { values } = parseArgs({
  options: {
    seed: { type: 'string', default: '1' },
    rounds: { type: 'string', default: '12' },
    faults: { type: 'string', default: Object.keys(faults).join() },
    filesystem: { type: 'string', default: 'ext4' },
    sabotage: { type: 'string' },
  },
});
const [seed, rounds, chosen] = [Number(values.seed), Number(values.rounds), values.faults.split(',')];
const isKnown =
  ['ext4', 'xfs'].includes(values.filesystem) &&
  chosen.every((name) => name in faults) &&
  (!values.sabotage || values.sabotage in sabotages);
if (!Number.isInteger(seed) || !(rounds >= 1) || !isKnown || process.getuid() !== 0 || process.platform !== 'linux') {
  console.error(`${usage}\nIt needs Linux, root, bubblewrap, e2fsprogs and xfsprogs.`);
  process.exit(2);
}

// Its disks are mounted where no other program sees them, and every process that it starts ends with it.
if (!process.env.TORTURE_IS_APART) {
  const namespaces = ['--mount', '--propagation', 'private', '--pid', '--kill-child', '--mount-proc'];
  const { PATH, TMPDIR } = process.env;
  const options = { stdio: 'inherit', env: { PATH, TMPDIR, TORTURE_IS_APART: '1' } };
  // The first process inherits every orphan. A shell reaps them, and Node would not.
  const command = ['sh', '-c', '"$@"; exit', 'sh', process.execPath, ...process.argv.slice(1)];
  process.exit(spawnSync('unshare', [...namespaces, ...command], options).status ?? 1);
}

const totals = new Map();
const count = (name, amount = 1) => totals.set(name, (totals.get(name) ?? 0) + amount);

async function playRound(rig, number, fault) {
  const round = new Round(rig, number, seededRandom(seed, number), count);
  await round.prepare();
  const working = round.work();
  working.catch(() => {});
  await round.untilFault(working);
  await faults[fault](rig, round);
  round.recovered();
  // A request that is sent again after the fault names only records whose making was acknowledged.
  await working.catch((error) => {
    hold(1, error.code !== 'not_found', `an accepted record is lost. ${error.message}`);
    throw error;
  });
  await round.errand.settle?.();
  await settle(rig, round);
  await audit(rig, round);
  await round.errand.audit?.();
  for (const { path, wasReported } of round.backups) {
    if (wasReported) {
      await restoreAndAudit(rig, round, path);
    }
    removeTree(path);
  }
  removeTree(rig.sourceOnDisk);
  count(`rounds: ${fault}`);
}

function withTimeout(work) {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`The round took over ${roundTimeoutMs} ms.`)), roundTimeoutMs);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

let rig;
for (let number = 0; number < rounds; number++) {
  const fault = chosen[number % chosen.length];
  try {
    if (number % roundsPerDisk === 0) {
      await rig?.remove();
      rig = await Rig.create(values);
    }
    await withTimeout(playRound(rig, number, fault));
  } catch (error) {
    console.error(`Seed ${seed}, round ${number}, ${fault}:`, error instanceof Violation ? error.message : error);
    console.error(`The disk image and the witness are in ${rig?.directory}. The host log ends:\n${rig?.logTail()}`);
    process.exit(1);
  }
  if ((number + 1) % 50 === 0) {
    console.error(`${number + 1} rounds, ${Math.round(process.uptime())} s`);
  }
}
await rig.remove();
for (const [name, total] of [...totals].sort()) {
  console.log(`${String(total).padStart(8)}  ${name}`);
}
console.log(`Seed ${seed}: ${rounds} rounds in ${Math.round(process.uptime())} s, and no invariant was broken.`);
process.exit(0);
