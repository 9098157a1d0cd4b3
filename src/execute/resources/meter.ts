import { formatBytes } from '../../base/quantities.js';
import { reportFailure } from '../../core/report.js';
import { ControlGroup } from '../../executors/control-group.js';
import { type Usage, usageOf } from '../../executors/process-usage.js';
import type { Launch } from '../../executors/run-process.js';
import { canStart } from '../../executors/search-path.js';
import { findProcesses, type Sweep } from '../../executors/sweep.js';
import type { Measured } from '../../protocol/records.js';
import { doubled, type Trouble, trouble } from '../../runs/life/outcomes.js';
import { Pacer } from './pacer.js';

const sampleEveryMs = { limited: 100, unlimited: 1000 };

/** Limits and measures the memory of one attempt's processes: exactly in a control group, and otherwise by samples. */
export class Meter {
  #group: ControlGroup | undefined;
  #sampled: Usage | undefined;
  #counted: Usage | undefined;
  readonly #pacer: Pacer;

  constructor(
    private readonly attemptId: string,
    private readonly limit: number | undefined,
    private readonly processes: () => Pick<Sweep, 'marker' | 'leaders' | 'leadersAreFresh'>,
    private readonly onExcess: (excess: Trouble) => void,
  ) {
    this.#pacer = new Pacer(sampleEveryMs[limit === undefined ? 'unlimited' : 'limited'], () =>
      this.#sample().catch((error) => reportFailure(`Measuring ${attemptId}`, error)),
    );
  }

  get measured(): Measured {
    const usage = this.#counted ?? this.#group?.usage;
    const { memory = null, cpuMs = null } = usage ?? this.#sampled ?? {};
    return { peak_memory: memory, cpu_ms: cpuMs, measured_by: usage ? 'cgroup' : this.#sampled ? 'sampled' : null };
  }

  /** A program that isn't there is left to fail by itself, so that the failure names it and not a shell. */
  admit(launch: Launch): Launch {
    this.#group ??= ControlGroup.create(this.attemptId, this.limit);
    return this.#group && canStart(launch) ? { ...launch, argv: this.#group.wrap(launch.argv) } : launch;
  }

  /** Ends what has escaped the sweep. Returns the pids that survive. */
  async killStrays(): Promise<number[]> {
    return (await this.#group?.kill()) ?? [];
  }

  /** Says whether the kernel ended the attempt at its limit, and which processes survive. */
  async end(): Promise<{ excess?: Trouble; survivors: number[] }> {
    this.#pacer.stop();
    const excess = this.limit !== undefined && this.#group?.hasMetItsLimit ? this.#excess('') : undefined;
    this.#counted = this.#group?.usage;
    return { excess, survivors: (await this.#group?.end()) ?? [] };
  }

  async #sample(): Promise<void> {
    if (this.#group?.usage) {
      return;
    }
    const pids = await findProcesses(this.processes());
    if (pids.length === 0) {
      return;
    }
    const { memory, cpuMs } = await usageOf(pids);
    this.#sampled = {
      memory: Math.max(memory, this.#sampled?.memory ?? 0),
      cpuMs: Math.max(cpuMs, this.#sampled?.cpuMs ?? 0),
    };
    if (this.limit !== undefined && memory > this.limit && !ControlGroup.canLimitMemory) {
      this.onExcess(this.#excess(`: about ${formatBytes(memory)}, by a sample, which is approximate`));
    }
  }

  #excess(how: string): Trouble {
    const limit = this.limit as number;
    const message = `It needed more than its memory limit of ${formatBytes(limit)}${how}.`;
    return { ...trouble('out_of_memory', message), extension: doubled('memory', limit) };
  }
}
