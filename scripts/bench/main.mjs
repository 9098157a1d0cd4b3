import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';

/* Usage: npm run bench [-- NAME…]. Each other file in this directory is one benchmark, and returns its rows. */

const known = readdirSync(import.meta.dirname)
  .filter((file) => file.endsWith('.mjs') && file !== 'main.mjs')
  .map((file) => file.replace('.mjs', ''));
const wanted = process.argv.length > 2 ? process.argv.slice(2) : known;
if (!wanted.every((name) => known.includes(name))) {
  console.error(`The benchmarks are: ${known.join(', ')}.`);
  process.exit(2);
}

// Variables such as NODE_OPTIONS and NODE_EXTRA_CA_CERTS can double the start-up time of every Node process.
const { PATH, HOME, TMPDIR, BENCH_BASELINE } = process.env;
const options = { env: { PATH, HOME, TMPDIR, BENCH_BASELINE }, stdio: 'inherit' };

console.log(`Node ${process.version}, ${process.platform} ${process.arch}, ${cpus().length} × ${cpus()[0]?.model}\n`);
console.log('| Work | sal | Compared with | Ratio | Target | |\n|---|---|---|---|---|---|');
for (const name of wanted) {
  // A process that has grown forks slowly, so one benchmark's leftovers would slow the next one's baseline.
  const { status } = spawnSync(process.execPath, [join(import.meta.dirname, 'support/run-one.mjs'), name], options);
  if (status !== 0) {
    process.exitCode = 1;
  }
}
