import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { readOccurrenceLog, waitForOccurrence } from '../../dist/client/index.js';
import { Courier } from './courier.mjs';
import { errands } from './errands/index.mjs';
import { plansFor, writeSource } from './plans.mjs';
import { unlessConflict } from './refusals.mjs';
import { hold } from './violation.mjs';

const runsPerLane = 4;
/** More than a round makes, so that pruning takes only records that have been audited. */
const keptByPrune = 40;

/** The clients of one round, and all that they were told. */
export class Round {
  runs = [];
  replies = [];
  entries = [];
  backups = [];
  /** Each follows the one before it. */
  schedules = [];
  isLosingReplies = false;
  isDiskFailed = false;
  #isRecovered = false;

  constructor(rig, number, random, count) {
    Object.assign(this, { rig, number, random, count });
    this.seed = `seed-${number}`;
    this.source = join(rig.directory, `source-${number}`);
    this.plans = plansFor(rig.witness, this.seed);
    this.recovery = new Promise((resolve) => {
      this.recovered = () => {
        this.#isRecovered = true;
        resolve();
      };
    });
  }

  /** With no fault yet: a finished run, a job whose executor is then changed, and a run that will be under way. */
  async prepare() {
    writeSource(this.source, this.seed);
    await this.#withCourier(async (courier) => {
      const finished = await courier.send('jobs.submit', { cwd: this.source, plan: this.plans.quick });
      this.runs.push({ id: finished.occurrence.id, kind: 'quick' });
      await waitForOccurrence(courier.client, finished.occurrence.id);
      if (this.random.chance(25)) {
        const plan = { ...this.plans.agent, ...(this.random.chance(25) && { acceptance: [] }) };
        const { id } = (await courier.send('jobs.submit', { cwd: this.source, plan })).occurrence;
        this.answered = { id, kind: 'agent', awaitsReview: plan.acceptance.length === 0 };
        this.runs.push(this.answered);
        await waitForOccurrence(courier.client, id);
      }
      this.drifted = await this.#define(courier, { ...this.plans.quick, executor: 'drifting' });
      this.rig.set(['executors', 'drifting', 'env', 'ROUND'], this.seed);
      const plan = {
        steps: [{ ...this.plans.endless.steps[0], command: `echo; ${this.plans.endless.steps[0].command}` }],
      };
      const { occurrence } = await courier.send('jobs.submit', { cwd: this.source, plan, key: `${this.seed}-endless` });
      this.runs.push({ id: occurrence.id, kind: 'endless' });
      for await (const item of readOccurrenceLog(courier.client, occurrence.id, { follow: true })) {
        if (item.bytes) {
          break;
        }
      }
      this.errand = this.random.chance(40) ? await this.random.pick(errands)(this, courier) : {};
    });
  }

  /** A second source, on the disk that is about to fail. It is synced after `finish` has had its turn. */
  sourceOnDisk(finish = () => {}) {
    finish(writeSource(this.rig.sourceOnDisk, this.seed));
    this.rig.disk.run('sync', '-f', this.rig.sourceOnDisk);
    return this.rig.sourceOnDisk;
  }

  work() {
    const lanes = [
      this.#submit,
      this.#submit,
      this.#trigger,
      this.#schedule,
      this.#queue,
      this.#prune,
      this.#backUp,
      this.#answer,
      this.#runErrand,
    ];
    return Promise.all(lanes.map((lane, index) => this.#withCourier((courier) => lane.call(this, courier, index))));
  }

  /** Lets the work get under way. It rejects if a client has failed meanwhile. */
  untilFault(working) {
    return Promise.race([delay(20 + this.random.below(300)), working.then(() => new Promise(() => {}))]);
  }

  async #withCourier(lane) {
    const courier = new Courier(this.rig, this);
    try {
      await lane(courier);
    } finally {
      courier.client.close();
    }
  }

  async *#turns(turns = runsPerLane) {
    for (let turn = 0; turn < turns && !this.#isRecovered; turn++) {
      await delay(this.random.below(100));
      yield turn;
    }
  }

  async #submit(courier, lane) {
    for await (const turn of this.#turns()) {
      const kind = this.random.pick(Object.keys(this.plans));
      const request = { cwd: this.source, plan: this.plans[kind], key: `${this.seed}-${lane}-${turn}` };
      await this.#accept(courier, kind, 'jobs.submit', this.random.chance(10) ? { ...request, at: '+1s' } : request);
    }
  }

  async #trigger(courier, lane) {
    for await (const turn of this.#turns()) {
      const kind = this.random.pick(Object.keys(this.plans));
      const job = await this.#define(courier, this.plans[kind]);
      await this.#accept(courier, kind, 'jobs.run', {
        job_id: job.id,
        key: `${this.seed}-${lane}-${turn}`,
        revision: 1,
      });
    }
  }

  async #answer(courier) {
    for await (const _ of this.#turns(this.answered ? 1 : 0)) {
      const occurrence_id = this.answered.id;
      if (this.answered.awaitsReview) {
        this.answered.isAccepted = Boolean(await courier.send('occurrences.accept', { occurrence_id }));
      } else {
        const { occurrence } = await courier.send('occurrences.reply', { occurrence_id, text: 'More.' });
        this.runs.push({ id: occurrence.id, kind: 'agent', replyTo: occurrence_id });
      }
    }
  }

  async #runErrand(courier) {
    await delay(this.random.below(150));
    await this.errand.work?.(courier);
  }

  async #define(courier, plan) {
    const { session } = await courier.send('sessions.create', { cwd: this.source });
    const { task } = await courier.send('tasks.create', { session_id: session.id, plan });
    return (await courier.send('jobs.create', { task_id: task.id, revision: 1 })).job;
  }

  async #accept(courier, kind, method, request) {
    const { id } = (await courier.send(method, request)).occurrence;
    const run = { id, kind, method, request };
    this.runs.push(run);
    if (this.random.chance(30)) {
      const repeat = await courier.send(method, request).then(({ occurrence }) => occurrence.id, String);
      hold(2, repeat === id, `the key ${request.key} gave ${id} and then ${repeat}`);
    }
    if (kind === 'endless' || this.random.chance(15)) {
      await delay(this.random.below(60));
      run.isCancelled = await courier.send('occurrences.cancel', { occurrence_id: id }).then(Boolean, unlessConflict);
    }
  }

  async #schedule(courier) {
    const schedule = { kind: 'interval', anchor: Date.now() + 50 + this.random.below(250), every_ms: 1000 };
    const source = this.random.pick(['frozen', 'live']);
    const template = { cwd: this.source, source, on_interrupt: this.random.pick(['hold', 'close']) };
    const leader = { ...template, plan: this.plans.carrying, name: this.seed, schedule };
    this.schedules.push((await courier.send('schedules.add', leader)).definition.id);
    const name = `${this.seed}-follower`;
    await courier.send('schedules.declare', {
      ...template,
      plan: this.plans.quick,
      name,
      schedule: { kind: 'after', name: this.seed },
      file: join(this.source, 'sal.yaml'),
      entry_digest: this.seed,
      timing_digest: this.seed,
    });
    this.schedules.push(name);
  }

  async #queue(courier) {
    const { project: cwd } = this.rig;
    for await (const _ of this.#turns()) {
      const { entry } = await courier.send('queue.submit', {
        cwd,
        action: 'summarize',
        node: '.claude/agents/note.md',
        force: true,
      });
      this.entries.push(entry.id);
      const claimed = (await courier.send('queue.claim', { cwd })).entry;
      hold(1, claimed?.id === entry.id, `${entry.id} was submitted, and then ${claimed?.id} was claimed`);
      await courier.send('queue.record', {
        entry_id: claimed.id,
        nonce: claimed.nonce,
        status: 'failed',
        error: this.seed,
      });
    }
  }

  async #prune(courier) {
    for await (const _ of this.#turns(2)) {
      const { prune } = await courier.send('storage.prune', { max_count: keptByPrune });
      this.count('occurrences pruned', prune.occurrences.count);
    }
  }

  /** Onto the disk that is about to fail. One that was reported must be whole; one that wasn't may have failed. */
  async #backUp() {
    if (this.random.chance(10)) {
      const path = join(this.rig.disk.path, `backup-${this.number}`);
      this.backups.push({
        path,
        wasReported: await this.rig.sal('backup', 'create', '--out', path).then(Boolean, () => false),
      });
    }
  }
}
