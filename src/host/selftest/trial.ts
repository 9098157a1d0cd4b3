import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { shellQuote } from '../../base/shell-words.js';
import { statePaths } from '../../base/state-paths.js';
import { SalClient } from '../../client/client.js';
import { readOccurrenceLog, waitForOccurrence } from '../../client/follow.js';
import { definingEnvironment } from '../../executors/environment.js';
import { identityOf, isAlive } from '../../executors/process-table.js';
import { removeTree } from '../../storage/durable.js';
import { removeFile } from '../../storage/removal.js';
import { daemonStatus } from '../daemon-control.js';
import { install, uninstall } from '../install.js';
import { installationAt, type Platform } from '../installation.js';
import { restartService, startService } from '../lifecycle.js';
import { findInstallation } from '../placement.js';
import { serviceOf } from '../unit-file.js';

/** By name. A step may return a note. */
export type Steps = Record<string, () => Promise<unknown>>;

const patienceMs = 60_000;
const quietly = { now: true, start: true, note() {} };

/** A throwaway service, and what can be done to it. */
export class Trial {
  readonly #prefix: string;
  readonly paths;
  readonly client: SalClient;
  isInterrupted = false;

  constructor(readonly directory: string) {
    this.#prefix = join(directory, 'prefix');
    this.paths = statePaths(join(directory, 'state'));
    this.client = new SalClient({ state: this.paths.state });
    // Leaving at once would leave a service enabled.
    for (const signal of ['SIGINT', 'SIGTERM']) {
      process.once(signal, () => {
        this.isInterrupted = true;
      });
    }
  }

  get installation() {
    return findInstallation({ prefix: this.#prefix });
  }

  endOfLog(): string {
    const { hostLog } = this.paths;
    return existsSync(hostLog) ? readFileSync(hostLog, 'utf8').trimEnd().split('\n').slice(-30).join('\n') : '';
  }

  async install(platform: Platform | undefined): Promise<void> {
    const name = basename(this.directory);
    await install({ ...quietly, prefix: this.#prefix, state: this.paths.state, name, platform });
  }

  async runJob(): Promise<void> {
    await this.outputOf('true');
  }

  /** The log of a command that must succeed. */
  async outputOf(command: string, executor?: string): Promise<string> {
    const { occurrence } = await waitForOccurrence(this.client, await this.submit(command, executor));
    let output = '';
    for await (const item of readOccurrenceLog(this.client, occurrence.id, { follow: false })) {
      output += 'bytes' in item ? item.bytes : '';
    }
    check(occurrence.state === 'succeeded', `The run is ${occurrence.state}. ${output.slice(-500)}`.trim());
    return output;
  }

  async startLongStep() {
    const witness = join(this.directory, 'started');
    const starts = () => (existsSync(witness) ? readFileSync(witness, 'utf8').split('\n').slice(0, -1) : []);
    removeFile(witness);
    const id = await this.submit(`echo $$ >> ${shellQuote(witness)}; exec sleep 600`);
    await this.until('The step did not start.', () => starts().length > 0);
    const pid = Number(starts()[0]);
    return { id, step: { pid, identity: identityOf(pid) }, starts };
  }

  /** Kills a process in the middle of a step, which must then be ended, shown as interrupted, and not repeated. */
  async survive(victim: 'pid' | 'supervisor_pid'): Promise<void> {
    const { id, step, starts } = await this.startLongStep();
    const before = await daemonStatus(this.paths);
    const pid = before[victim];
    check(pid !== null, 'The service is not running.');
    process.kill(pid, 'SIGKILL');
    await this.until('The daemon did not come back.', async () => {
      const daemon = await daemonStatus(this.paths);
      return daemon.ready && daemon.pid !== before.pid;
    });
    const { occurrence } = await waitForOccurrence(this.client, id);
    check(occurrence.reason === 'interrupted', `The run is ${occurrence.state}, and not interrupted.`);
    await this.until("The step's process was left running.", () => !isAlive(step));
    check(starts().length === 1, 'The step ran twice.');
  }

  async start(): Promise<void> {
    await startService(this.installation, quietly);
  }

  async restart(): Promise<void> {
    await restartService(this.installation, quietly);
    await this.runJob();
  }

  async uninstall(): Promise<void> {
    const { installation } = this;
    await uninstall(installation, quietly);
    check(!serviceOf(installation).state().active, 'The service is still running.');
    check(!existsSync(installation.unit) && !existsSync(this.#prefix), 'Files were left behind.');
    check(existsSync(this.paths.ledger), 'The state was not kept.');
  }

  async remove(): Promise<void> {
    this.client.close();
    const installation = installationAt(this.#prefix);
    if (installation) {
      await uninstall(installation, quietly);
    }
    removeTree(this.directory);
  }

  async submit(command: string, executor?: string): Promise<string> {
    const cwd = join(this.directory, 'workspace');
    mkdirSync(cwd, { recursive: true });
    const plan = { executor, steps: [{ key: 'selftest', command }] };
    return (await this.client.mutate('jobs.submit', { cwd, plan, environment: definingEnvironment() })).occurrence.id;
  }

  async until(failure: string, isSo: () => boolean | Promise<boolean>): Promise<void> {
    for (const deadline = performance.now() + patienceMs; !(await isSo()); await delay(100)) {
      check(performance.now() < deadline, failure);
      check(!this.isInterrupted, 'Interrupted.');
    }
  }
}

export function check(isSo: boolean, failure: string): asserts isSo {
  if (!isSo) {
    throw new Error(failure);
  }
}
