import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../base/errors.js';
import { shellQuote } from '../base/shell-words.js';
import { statePaths } from '../base/state-paths.js';
import { SalClient } from '../client/client.js';
import { waitForOccurrence } from '../client/follow.js';
import { definingEnvironment } from '../executors/environment.js';
import { identityOf, isAlive } from '../executors/process-table.js';
import { removeTree } from '../storage/durable.js';
import { removeFile } from '../storage/removal.js';
import { daemonStatus } from './daemon-control.js';
import { install, uninstall } from './install.js';
import { installationAt, type Platform } from './installation.js';
import { restartService } from './lifecycle.js';
import { findInstallation } from './placement.js';
import { serviceOf } from './unit-file.js';

export interface SelftestCheck {
  name: string;
  ok: boolean;
  detail: string | null;
}

const patienceMs = 60_000;
const quietly = { now: true, start: true, note() {} };

/** Installs a service of its own under the real service manager, crashes it, and removes it. */
export async function selftest(platform: Platform | undefined, onCheck: (check: SelftestCheck) => void) {
  const trial = new Trial(realpathSync(mkdtempSync(join(tmpdir(), 'sal-selftest-'))));
  const steps: Record<string, () => Promise<void>> = {
    'install and start': () => trial.install(platform),
    'run a job': () => trial.runJob(),
    'recover from a killed daemon': () => trial.survive('pid'),
    'recover from a killed supervisor': () => trial.survive('supervisor_pid'),
    restart: () => trial.restart(),
    uninstall: () => trial.uninstall(),
  };
  const checks: SelftestCheck[] = [];
  try {
    for (const [name, step] of Object.entries(steps)) {
      const detail = await step().then(() => null, messageOf);
      const check = { name, ok: detail === null, detail };
      checks.push(check);
      onCheck(check);
      if (!check.ok) {
        break;
      }
    }
  } finally {
    await trial.remove();
  }
  return { ok: checks.every((check) => check.ok), checks };
}

class Trial {
  readonly #prefix: string;
  readonly #paths;
  readonly #client: SalClient;
  #isInterrupted = false;

  constructor(private readonly directory: string) {
    this.#prefix = join(directory, 'prefix');
    this.#paths = statePaths(join(directory, 'state'));
    this.#client = new SalClient({ state: this.#paths.state });
    // Leaving at once would leave a service enabled.
    process.once('SIGINT', () => {
      this.#isInterrupted = true;
    });
  }

  async install(platform: Platform | undefined): Promise<void> {
    const name = basename(this.directory);
    await install({ ...quietly, prefix: this.#prefix, state: this.#paths.state, name, platform });
  }

  async runJob(): Promise<void> {
    const { occurrence } = await waitForOccurrence(this.#client, await this.#submit('true'));
    check(occurrence.state === 'succeeded', `The run is ${occurrence.state}.`);
  }

  /** Kills a process in the middle of a step, which must then be ended, shown as interrupted, and not repeated. */
  async survive(victim: 'pid' | 'supervisor_pid'): Promise<void> {
    const witness = join(this.directory, 'started');
    const starts = () => (existsSync(witness) ? readFileSync(witness, 'utf8').split('\n').slice(0, -1) : []);
    removeFile(witness);
    const id = await this.#submit(`echo $$ >> ${shellQuote(witness)}; exec sleep 600`);
    await this.#until('The step did not start.', () => starts().length > 0);
    const step = { pid: Number(starts()[0]), identity: identityOf(Number(starts()[0])) };
    const before = await daemonStatus(this.#paths);
    const pid = before[victim];
    check(pid !== null, 'The service is not running.');
    process.kill(pid, 'SIGKILL');
    await this.#until('The daemon did not come back.', async () => {
      const daemon = await daemonStatus(this.#paths);
      return daemon.ready && daemon.pid !== before.pid;
    });
    const { occurrence } = await waitForOccurrence(this.#client, id);
    check(occurrence.reason === 'interrupted', `The run is ${occurrence.state}, and not interrupted.`);
    await this.#until("The step's process was left running.", () => !isAlive(step));
    check(starts().length === 1, 'The step ran twice.');
  }

  async restart(): Promise<void> {
    await restartService(findInstallation({ prefix: this.#prefix }), quietly);
    await this.runJob();
  }

  async uninstall(): Promise<void> {
    const installation = findInstallation({ prefix: this.#prefix });
    await uninstall(installation, quietly);
    check(!serviceOf(installation).state().active, 'The service is still running.');
    check(!existsSync(installation.unit) && !existsSync(this.#prefix), 'Files were left behind.');
    check(existsSync(this.#paths.ledger), 'The state was not kept.');
  }

  async remove(): Promise<void> {
    this.#client.close();
    const installation = installationAt(this.#prefix);
    if (installation) {
      await uninstall(installation, quietly);
    }
    removeTree(this.directory);
  }

  async #submit(command: string): Promise<string> {
    const cwd = join(this.directory, 'workspace');
    mkdirSync(cwd, { recursive: true });
    const plan = { steps: [{ key: 'selftest', command }] };
    return (await this.#client.mutate('jobs.submit', { cwd, plan, environment: definingEnvironment() })).occurrence.id;
  }

  async #until(failure: string, isSo: () => boolean | Promise<boolean>): Promise<void> {
    for (const deadline = performance.now() + patienceMs; !(await isSo()); await delay(100)) {
      check(performance.now() < deadline, failure);
      check(!this.#isInterrupted, 'Interrupted.');
    }
  }
}

function check(isSo: boolean, failure: string): asserts isSo {
  if (!isSo) {
    throw new Error(failure);
  }
}
