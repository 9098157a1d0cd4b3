import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inspect, parseArgs } from 'node:util';
import { removeTree } from '../../dist/storage/removal.js';
import { seededRandom } from '../torture/random.mjs';

/** Each is a module whose `prepare(directory)` returns a function that tries one case, and throws at a fault. */
const parsers = ['cron', 'crontabs', 'quantities', 'commands', 'packs', 'manifests'];
const mostFaultsShown = 10;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seed: { type: 'string', default: '1' },
    seconds: { type: 'string', default: '60' },
    case: { type: 'string' },
  },
});
const [name] = positionals;
if (!parsers.includes(name) || !Object.values(values).every((value) => /^\d+$/.test(value))) {
  console.error(`Usage: npm run fuzz -- ${parsers.join('|')} [--seed N] [--seconds N | --case N]`);
  process.exit(2);
}

const directory = mkdtempSync(join(tmpdir(), 'sal-fuzz-'));
const counts = { cases: 0, faults: 0 };
const count = (what, more = 1) => {
  counts[what] = (counts[what] ?? 0) + more;
};
const shown = new Set();

/** Faults that begin with the same words are taken for one. */
function report(number, input, error) {
  const kind = String(error).replace(/\d+/g, '').slice(0, 48);
  if (!shown.has(kind) && shown.size < mostFaultsShown) {
    shown.add(kind);
    const brief = inspect(input, { depth: 4, maxStringLength: 300, breakLength: 200 });
    console.error(`--seed ${values.seed} --case ${number}: ${brief}\n${String(error.stack).slice(0, 700)}\n`);
  }
}

try {
  const tryCase = await (await import(`./${name}.mjs`)).prepare(directory);
  const end = performance.now() + values.seconds * 1000;
  do {
    const number = values.case ?? counts.cases;
    const trial = { random: seededRandom(values.seed, number), count, input: undefined };
    try {
      await tryCase(trial);
    } catch (error) {
      count('faults');
      report(number, trial.input, error);
    }
    count('cases');
  } while (values.case === undefined && performance.now() < end);
} finally {
  removeTree(directory);
}
console.log(name, JSON.stringify(counts));
process.exitCode = counts.faults > 0 ? 1 : 0;
