import { Context } from '@temporalio/activity';
import { codeOf, SalError } from '../base/errors.js';
import { SalClient } from '../client/client.js';
import { definingEnvironment } from '../executors/environment.js';
import type { Params } from '../protocol/methods.js';
import type { Occurrence, Progress } from '../protocol/records.js';
import { latestInstant } from '../protocol/schedules.js';
import { allowedDirectory, finalFailure, type Host } from './choose.js';
import { failureTypes, type HostRequest, type SalProgress, type SalRunResult } from './contract.js';
import { wasCutOff, wasReset } from './workflow-runs.js';

const beatMs = 500;
/** How stale the progress in a heartbeat may be. */
const waitMs = 2000;
const askAgainMs = 200;
/** The daemon may be restarting. */
const passingCodes = ['unreachable', 'not_ready', 'no_space', 'acceptance_unknown'];
/** The daemon has looked at the request, and will not have it. */
const refusingCodes = ['invalid_input', 'too_large', 'not_allowed', 'not_found', 'limit'];

export async function runOnHost(host: Host, request: HostRequest): Promise<SalRunResult> {
  const { key } = request.placement;
  try {
    return await during(host, request, async (visit) => {
      host.slots.hold(key);
      // The saved reply finds the run even if its directory has gone since.
      const run = await visit.submit({ request_id: key }).finally(() => host.slots.release(key));
      return visit.follow(run);
    });
  } catch (error) {
    if (await wasCutOff()) {
      const visit = new Visit(host, request);
      await visit.cancel().finally(() => visit.end());
    }
    throw error;
  }
}

export function cancelOnHost(host: Host, request: HostRequest): Promise<SalRunResult> {
  host.slots.release(request.placement.key);
  return during(host, request, async (visit) => visit.follow(await visit.cancel()));
}

/** Heartbeats for as long as the work takes. An attempt that is ended, for whatever reason, leaves the run alone. */
async function during(host: Host, request: HostRequest, work: (visit: Visit) => Promise<Occurrence>) {
  const context = Context.current();
  const visit = new Visit(host, request);
  const beat = setInterval(() => context.heartbeat(visit.progress), beatMs);
  try {
    const occurrence: Occurrence = await Promise.race([work(visit), context.cancelled]);
    return { host: host.id, occurrence };
  } catch (error) {
    if (!(error instanceof SalError)) {
      throw error;
    }
    const isFirstTry = context.info.attempt === 1 && !wasReset(request.placement);
    const startedNothing = isFirstTry && !visit.hasRun && refusingCodes.includes(error.code);
    throw finalFailure(startedNothing ? failureTypes.refused : failureTypes.unknown, error);
  } finally {
    clearInterval(beat);
    visit.end();
  }
}

/** One attempt's dealings with the daemon, on a connection of its own, so that its waits end with it. */
class Visit {
  progress: SalProgress;
  hasRun = false;
  readonly #client: SalClient;
  readonly #options = { onProgress: (progress: Progress) => Object.assign(this.progress, { progress }) };

  constructor(
    private readonly host: Host,
    private readonly request: HostRequest,
  ) {
    this.progress = { host: host.id, key: request.placement.key };
    this.#client = new SalClient({ state: host.state });
  }

  async submit(extra: Pick<Params<'jobs.submit'>, 'request_id' | 'at'>): Promise<Occurrence> {
    const { key, name, cwd, epoch } = this.request.placement;
    const params = { cwd, key, name, epoch, plan: this.request.plan, environment: definingEnvironment(), ...extra };
    const { occurrence } = await this.#patiently(() => {
      if (allowedDirectory(this.host, cwd) !== cwd) {
        throw new SalError('conflict', `${cwd} leads elsewhere than when the host was chosen.`);
      }
      return this.#client.mutate('jobs.submit', params, this.#options);
    });
    this.hasRun = true;
    return occurrence;
  }

  /** Unlike a repeated request, this finds a run whose directory has gone. */
  async #find(): Promise<Occurrence | undefined> {
    const { key, cwd } = this.request.placement;
    const params = { unresolved: true, search: key };
    const { items } = await this.#patiently(() => this.#client.query('occurrences.list', params));
    return items.find((run) => run.key === key && run.cwd === cwd);
  }

  async cancel(): Promise<Occurrence> {
    // A key that is still fresh is spent on a run that never starts, so that an attempt on its way can start none.
    const run = (await this.#find()) ?? (await this.submit({ at: latestInstant }));
    const params = { occurrence_id: run.id, takeover: true };
    try {
      return (await this.#patiently(() => this.#client.mutate('occurrences.cancel', params))).occurrence;
    } catch (error) {
      // The daemon refuses to cancel a run that has ended, perhaps only since it was found.
      if (codeOf(error) === 'conflict') {
        return run;
      }
      throw error;
    }
  }

  async follow({ id, state }: Occurrence): Promise<Occurrence> {
    const { host, key } = this.progress;
    this.progress = { host, key, occurrence_id: id, state };
    for (const params = { occurrence_id: id, wait_ms: waitMs }; ; ) {
      const { occurrence, task, stopped } = await this.#patiently(() =>
        this.#client.query('occurrences.wait', params, this.#options),
      );
      if (stopped) {
        return occurrence;
      }
      const last = task?.attempts.at(-1);
      const attempt = last?.state === 'dispatched' ? { kind: last.kind, step_key: last.step_key } : undefined;
      this.progress = { host, key, occurrence_id: id, state: occurrence.state, attempt };
    }
  }

  end(): void {
    this.#client.end();
  }

  /** Repeats a call until the daemon has been away for as long as makes a host lost. */
  async #patiently<T>(ask: () => Promise<T>): Promise<T> {
    for (let deadline: number | undefined; ; await Context.current().sleep(askAgainMs)) {
      try {
        return await ask();
      } catch (error) {
        deadline ??= performance.now() + this.request.lostAfterMs;
        if (!passingCodes.includes(codeOf(error)) || performance.now() > deadline) {
          throw error;
        }
      }
    }
  }
}
