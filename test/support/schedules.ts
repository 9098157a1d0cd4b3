import { execFileSync } from 'node:child_process';
import writeFileAtomic from 'write-file-atomic';
import { createHost } from './host.ts';
import { needs } from './needs.ts';

export const hourMs = 3_600_000;
export const dayMs = 24 * hourMs;

export const every = (every_ms, more = {}) => ({ kind: 'interval', every_ms, ...more });
export const slotOf = ({ key }) => Number(key.split(':')[2]);

/** Adds a schedule that runs a command or a plan. Without a `schedule` among the params, it runs only when asked. */
export async function addSchedule(host, work, params = {}) {
  const plan = typeof work === 'string' ? { steps: [{ command: work }] } : work;
  const request = { cwd: host.workspace(), name: 'nightly', plan, ...params };
  return new TestSchedule(host, (await host.client.mutate('schedules.add', request)).definition);
}

class TestSchedule {
  constructor(host, definition) {
    this.host = host;
    this.added = definition;
    this.target = { definition_id: definition.name };
  }

  change(verb, params = {}) {
    return this.host.client.mutate(`schedules.${verb}`, { ...this.target, ...params });
  }

  async definition() {
    return (await this.host.client.query('schedules.inspect', this.target)).definition;
  }

  /** Oldest first, as are the receipts. */
  async occurrences() {
    return (await this.host.client.query('schedules.occurrences', this.target)).items.reverse();
  }

  async receipts() {
    return (await this.host.client.query('schedules.receipts', this.target)).items.reverse();
  }

  /** Runs it on request, and returns the occurrence once it has stopped. */
  async run(verb = 'run') {
    return (await this.host.wait((await this.change(verb)).occurrence.id)).occurrence;
  }

  /** The occurrence of a slot, once it has been reserved. */
  async reservationFor(slot) {
    const event = await this.host.event('occurrence.reserved', ({ data }) => data.key?.endsWith(`:${slot}`));
    return event.occurrence_id;
  }

  /** The same, once it has stopped. */
  async runOf(slot) {
    return (await this.host.wait(await this.reservationFor(slot))).occurrence;
  }
}

/** A daemon whose wall clock the test sets with `setClock(instant)`. Its timers go on as they would after a real jump. */
export async function startHostWithClock(context, options = {}) {
  needs(context, 'linux', 'faketime');
  const host = createHost(options);
  const offsetFile = host.file('+0', '.txt');
  host.setClock = (instant) => {
    const seconds = (instant - Date.now()) / 1000;
    writeFileAtomic.sync(offsetFile, `${seconds < 0 ? '' : '+'}${seconds}`, { fsync: false });
  };
  Object.assign(host.env, {
    LD_PRELOAD: execFileSync('faketime', ['-m', '-f', '+0', 'printenv', 'LD_PRELOAD'], { encoding: 'utf8' }).trim(),
    FAKETIME_TIMESTAMP_FILE: offsetFile,
    FAKETIME_NO_CACHE: '1',
    FAKETIME_DONT_FAKE_MONOTONIC: '1',
    FAKETIME_FORCE_MONOTONIC_FIX: '0',
    NO_FAKE_STAT: '1',
  });
  await host.ok('daemon', 'start');
  return host;
}

/** The inbox items of a kind, in any state. */
export async function itemsOf(host, kind) {
  return (await host.client.query('inbox.list', { all: true })).items.filter((item) => item.kind === kind);
}
