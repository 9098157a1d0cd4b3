import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { cleanUp, scratch, startHost } from './support/host.mjs';

/* Usage: npm run bench [-- NAME…]. Each other file in this directory is one benchmark, and returns its rows. */

// Variables such as NODE_OPTIONS and NODE_EXTRA_CA_CERTS can double the start-up time of every Node process.
if (!process.env.BENCH_IS_CLEAN) {
  const { PATH, HOME, TMPDIR } = process.env;
  const env = { PATH, HOME, TMPDIR, BENCH_IS_CLEAN: '1' };
  process.exit(spawnSync(process.execPath, process.argv.slice(1), { env, stdio: 'inherit' }).status ?? 1);
}

const known = readdirSync(import.meta.dirname)
  .filter((file) => file.endsWith('.mjs') && file !== 'main.mjs')
  .map((file) => file.replace('.mjs', ''));
const wanted = process.argv.length > 2 ? process.argv.slice(2) : known;
if (!wanted.every((name) => known.includes(name))) {
  console.error(`The benchmarks are: ${known.join(', ')}.`);
  process.exit(2);
}

function figure(value, unit = '') {
  return value === undefined || value === null ? '' : `${Number(value.toPrecision(3))} ${unit}`.trim();
}

function line({ work, ours, theirs, against = '', unit, ratio, atMost, atLeast, missing }) {
  const target = atMost !== undefined ? `≤ ${atMost}` : atLeast !== undefined ? `≥ ${atLeast}` : '';
  const measured = ratio ?? ours;
  const isMet = measured <= (atMost ?? Number.POSITIVE_INFINITY) && measured >= (atLeast ?? 0);
  const verdict = missing ? 'peer missing' : target && (isMet ? 'met' : 'MISSED');
  const cells = [work, figure(ours, unit), `${against} ${figure(theirs, unit)}`.trim(), figure(ratio), target, verdict];
  return `| ${cells.join(' | ')} |`;
}

console.log(`Node ${process.version}, ${process.platform} ${process.arch}, ${cpus().length} × ${cpus()[0]?.model}\n`);
console.log('| Work | sal | Compared with | Ratio | Target | |\n|---|---|---|---|---|---|');
process.once('SIGINT', () => cleanUp().then(() => process.exit(130)));
for (const name of wanted) {
  try {
    const { default: measure } = await import(`./${name}.mjs`);
    console.log((await measure({ startHost, scratch })).map(line).join('\n'));
  } catch (error) {
    console.error(`The benchmark ${name} failed:`, error);
    process.exitCode = 1;
  } finally {
    await cleanUp();
  }
}
process.exit();
