import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { askMac } from '../../base/platform.js';
import { shellQuote } from '../../base/shell-words.js';
import { realPath } from '../../base/state-paths.js';
import { waitForOccurrence } from '../../client/follow.js';
import { identityOf } from '../../executors/process-table.js';
import { syncThenFlushDrive } from '../../storage/durable.js';
import { readSupervisorStatus } from '../../supervisor/status-file.js';
import { daemonStatus } from '../daemon-control.js';
import { serviceOf } from '../unit-file.js';
import { check, type Steps, type Trial } from './trial.js';

const manyFiles = 1000;

/** What sal does differently on a Mac, tried against the Mac's own tools. None needs another to have passed. */
export function macChecks(trial: Trial): Steps {
  return {
    'flush many files at once': () => flush(trial),
    'keep output and errors in order': () => keepOrder(trial),
    "end a step's orphans": () => endOrphans(trial),
    'stay awake during a run': () => stayAwake(trial),
    'confine with seatbelt': () => confine(trial),
    'ask what macOS withholds': () => askAccess(trial),
    "stop inside launchd's limit": () => stopInTime(trial),
  };
}

async function flush({ directory }: Trial): Promise<string> {
  const top = join(directory, 'many');
  mkdirSync(top);
  const files = Array.from({ length: manyFiles }, (_, index) => join(top, `${index}`));
  for (const file of files) {
    writeFileSync(file, file);
  }
  const started = performance.now();
  check(syncThenFlushDrive(top, [...files, top]), "The system's Perl did not run, so each file gets a full flush.");
  return `${manyFiles} files in ${Math.round(performance.now() - started)} ms`;
}

async function keepOrder(trial: Trial): Promise<void> {
  const numbers = Array.from({ length: 200 }, (_, index) => index);
  const output = await trial.outputOf(`for n in ${numbers.join(' ')}; do echo out$n; echo err$n >&2; done`);
  check(output.includes(numbers.map((n) => `out${n}\nerr${n}\n`).join('')), 'The log has them in another order.');
}

/** Job control gives the sleep a process group of its own, and its parent then exits. */
async function endOrphans(trial: Trial): Promise<void> {
  const witness = join(trial.directory, 'orphan');
  await trial.outputOf(`/bin/bash -c 'set -m; /bin/sleep 60 & echo $! >"$0"' ${shellQuote(witness)}`);
  check(identityOf(Number(readFileSync(witness, 'utf8'))) === null, 'A /bin/sleep outlived its step.');
}

async function stayAwake(trial: Trial): Promise<void> {
  const { pid } = await daemonStatus(trial.paths);
  const isHeld = async () =>
    new RegExp(`on behalf of Process ID ${pid}\\b`).test((await askMac('pmset', ['-g', 'assertions'])).stdout);
  const gate = join(trial.directory, 'awake');
  const id = await trial.submit(`until [ -e ${shellQuote(gate)} ]; do sleep 0.1; done`);
  await trial.until('pmset shows no assertion for the daemon.', isHeld).finally(() => writeFileSync(gate, ''));
  await waitForOccurrence(trial.client, id);
  await trial.until('The assertion outlived the run.', async () => !(await isHeld()));
}

/** The probe before each run tries the ways out. These commands show that ordinary work is still possible. */
async function confine(trial: Trial): Promise<void> {
  const executors = { closed: { engine: 'seatbelt' }, open: { engine: 'seatbelt', network: true } };
  writeFileSync(trial.paths.settings, JSON.stringify({ executors }));
  await trial.client.query('daemon.reload', {});
  const writing = 'echo a >made && echo b >"$TMPDIR/b" && echo c >~/c && mktemp -d';
  const work = `${writing} && /bin/pwd -P && ! cat "$SAL_STATE/config.json"`;
  for (const executor of Object.keys(executors)) {
    await trial.outputOf(work, executor);
  }
}

/** Either answer is right. macOS may put its question about the folder on the screen. */
async function askAccess({ client }: Trial): Promise<string> {
  const directories = [join(realPath(homedir()), 'Documents')];
  const { refused, keychain_shut } = await client.query('daemon.access', { directories, keychain: true });
  return `~/Documents is ${refused.length > 0 ? '' : 'not '}withheld; the keychain is ${keychain_shut ? 'shut' : 'open'}`;
}

/** As at logout: launchd signals the supervisor, during a step that would outlast the limit. */
async function stopInTime(trial: Trial): Promise<string> {
  const { id, step } = await trial.startLongStep();
  const started = performance.now();
  await serviceOf(trial.installation).stop();
  const seconds = Math.round((performance.now() - started) / 1000);
  const hasStopped = readSupervisorStatus(trial.paths)?.state === 'stopped';
  const isStepGone = identityOf(step.pid) !== step.identity;
  await trial.start();
  check(hasStopped, `launchd killed the supervisor after ${seconds} s.`);
  check(isStepGone, "The step's process was left running.");
  const { occurrence } = await waitForOccurrence(trial.client, id);
  check(occurrence.reason === 'interrupted', `The run is ${occurrence.state}, and not interrupted.`);
  return `${seconds} s`;
}
