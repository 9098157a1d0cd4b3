import { cleanUp, scratch, startHost } from './host.mjs';

/* Runs the benchmark that is named, and prints its rows. */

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

process.once('SIGINT', () => cleanUp().then(() => process.exit(130)));
const name = process.argv[2];
try {
  const { default: measure } = await import(`../${name}.mjs`);
  console.log((await measure({ startHost, scratch })).map(line).join('\n'));
} catch (error) {
  console.error(`The benchmark ${name} failed:`, error);
  process.exitCode = 1;
} finally {
  await cleanUp();
}
process.exit();
