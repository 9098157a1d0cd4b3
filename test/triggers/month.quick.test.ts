import { mkdirSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { newId } from '../../dist/base/ids.js';
import { statePaths } from '../../dist/base/state-paths.js';
import { createCore } from '../../dist/daemon/open-core.js';
import { bindingOf } from '../../dist/drafts/binding.js';
import { defineJob } from '../../dist/drafts/jobs.js';
import { resolveScope } from '../../dist/drafts/scope.js';
import { createSession } from '../../dist/drafts/sessions.js';
import { plan as planSchema } from '../../dist/protocol/plan.js';
import { schedule as scheduleSchema } from '../../dist/protocol/schedules.js';
import { apply } from '../../dist/runs/life/apply.js';
import { completed, trouble } from '../../dist/runs/life/outcomes.js';
import { recordRoot } from '../../dist/runs/root/record.js';
import { wakeTimes } from '../../dist/runs/waking.js';
import { createDefinition } from '../../dist/triggers/schedules/definitions.js';
import { idsWithTiming } from '../../dist/triggers/schedules/events.js';
import { settleTiming } from '../../dist/triggers/schedules/new-timing.js';
import { dueIds, takeForward } from '../../dist/triggers/schedules/scheduler.js';
import { slotsAfter } from '../../dist/triggers/schedules/slots.js';
import { prepareLedger } from '../../dist/upkeep/backup/prepare-ledger.js';
import { scratchDirectory } from '../support/files.ts';
import { dayMs, every, hourMs, slotOf } from '../support/schedules.ts';
import { seeded } from '../support/seeded.ts';

/* The real ledger, scheduler and state machine, under a simulated clock. Only processes and files are made up. */

const start = Date.parse('2030-03-01T00:00Z');
const minuteMs = 60_000;
const result = { tree_digest: null, artifact: null, changed: 0, changes: [], deliverables: [], protected_changes: [] };

function timingOf(index, random) {
  const policy = {
    missed: random.pick(['skip', 'catch_up']),
    max_catch_up: random.pick([1, 3]),
    jitter_ms: random.pick([0, hourMs]),
  };
  const timezone = random.pick(['UTC', 'America/New_York', 'Europe/London']);
  return [
    every(random.pick([3, 8, 24]) * hourMs, policy),
    { kind: 'daily', time: random.pick(['01:30', '02:30']), timezone, gap: 'next', ...policy },
    { kind: 'cron', expression: random.pick(['0 */6 * * *', '0 9 L * 1#2']), timezone, ...policy },
    { kind: 'after', name: `schedule-${random.below(index)}` },
    random.chance(0.5) ? { kind: 'boot' } : { kind: 'once', at: start + (1 + random.below(28)) * dayMs, ...policy },
  ][index % 5];
}

class Month {
  now = start;
  boots = 0;
  /** When each attempt under way will end, by its run. */
  endings = new Map();
  /** The outcomes of each run's attempts, as its processes knew them. */
  witnessed = new Map();

  constructor(core, random) {
    Object.assign(this, { core, random });
    core.clock = { now: () => this.now, bootId: () => `boot-${this.boots}` };
    const plan = planSchema.parse({ steps: [{ command: 'true', retry: { attempts: 3, delay: '10m' } }] });
    const workspace = { source: core.paths.state, tree_digest: null, files: 0, bytes: 0 };
    this.binding = bindingOf(plan, resolveScope(plan, core.settings.current), workspace, { environment: {} });
  }

  define(name, timing) {
    const { core, binding } = this;
    const template = { binding, source: 'in-place', on_failure: 'close', on_interrupt: 'close', choices: {} };
    const schedule = settleTiming(core, { name, source: 'in-place' }, scheduleSchema.parse(timing));
    return createDefinition(core, { name, session_id: createSession(core, '/'), template, schedule, seen: 'boot-0' });
  }

  runsWhere(condition) {
    return this.core.ledger.all(`SELECT * FROM occurrences WHERE resolved_at IS NULL AND (${condition})`);
  }

  /** Does all that is due, and returns when there is next something to do. */
  work() {
    const { core } = this;
    const waking = wakeTimes(core);
    for (const [id] of [...this.endings].filter(([, at]) => at <= this.now)) {
      this.endAttempt(id);
    }
    for (const id of dueIds(core, this.now)) {
      takeForward(core, id, this.now);
    }
    for (let due = waking.soonest(); due?.at <= this.now; due = waking.soonest()) {
      waking.act(due.id);
    }
    for (const run of this.runsWhere(`state IN ('reserved', 'queued') AND wake_at IS NULL`)) {
      this.startAttempt(run);
    }
    const { slot } = core.ledger.get('SELECT min(next_slot) AS slot FROM definitions WHERE next_slot IS NOT NULL');
    return Math.min(slot ?? Infinity, waking.soonest()?.at ?? Infinity, ...this.endings.values());
  }

  startAttempt({ id, state, name, session_id }) {
    const { core, random } = this;
    if (state === 'reserved') {
      const job = defineJob(core, this.binding, name, session_id);
      apply(core, id, { type: 'admitted', task_id: job.task_id, job_id: job.id });
    }
    apply(core, id, {
      type: 'dispatched',
      attempt: { id: newId('att'), kind: 'step', step_key: 'step-1', log_offset: 0 },
    });
    this.witnessed.set(id, [...(this.witnessed.get(id) ?? []), 'cut']);
    this.endings.set(id, this.now + random.pick([1, 20, 20, 240]) * minuteMs);
  }

  endAttempt(id) {
    const { core, random } = this;
    const passes = random.chance(0.7);
    this.endings.delete(id);
    this.witnessed.get(id).splice(-1, 1, passes ? 'passed' : 'failed');
    recordRoot(core, id, { state: { kind: 'in-place' }, checkOutputs: {}, layers: [], result });
    const retry = { policy: this.binding.plan.steps[0].retry, now: this.now, luck: random.next(), timeLeftMs: dayMs };
    const outcome = passes ? completed : trouble('step_failed', 'It failed.');
    apply(core, id, {
      type: 'attempt_ended',
      outcome,
      sequel: passes ? { kind: 'verified' } : completed,
      exitCode: 0,
      retry,
    });
  }

  restart(downMs) {
    const { core } = this;
    this.now += downMs;
    this.endings.clear();
    for (const { id } of this.runsWhere(`state IN ('running', 'waiting')`)) {
      apply(core, id, { type: 'recovered' });
    }
    for (const { id } of this.runsWhere(`state = 'failed'`)) {
      apply(core, id, { type: 'drained' });
    }
    for (const id of idsWithTiming(core, 'boot')) {
      takeForward(core, id, this.now);
    }
  }

  /** A process keeps its own time through a change of the wall clock. */
  shiftClock(byMs) {
    this.now += byMs;
    this.endings = new Map(Array.from(this.endings, ([id, at]) => [id, at + byMs]));
  }

  live() {
    const { random } = this;
    const mishaps = [
      () => this.restart(1000),
      () => ++this.boots && this.restart(random.pick([minuteMs, 9 * hourMs])),
      () => this.shiftClock(random.pick([-5, -1, 2, 7]) * hourMs),
    ];
    for (let count = 0, mishapAt = start + dayMs; this.now < start + 31 * dayMs; ) {
      this.now = Math.max(this.now, Math.min(this.work(), mishapAt));
      if (this.now >= mishapAt) {
        mishaps[count++ % mishaps.length]();
        mishapAt = this.now + random.below(dayMs);
      }
    }
    this.work();
  }
}

test('in a month of failures, crashes, reboots and clock changes, no schedule is held, no slot lost and nothing repeated', async () => {
  const paths = statePaths(scratchDirectory());
  mkdirSync(paths.state, { recursive: true });
  await prepareLedger(paths);
  const core = createCore(paths);
  onTestFinished(() => core.ledger.close());
  const month = new Month(core, seeded(14));
  const definitions = await core.ledger.write(() =>
    Array.from({ length: 50 }, (_, index) => month.define(`schedule-${index}`, timingOf(index, month.random))),
  );
  await core.ledger.write(() => month.live());

  const all = (sql, ...values) => core.ledger.all(sql, ...values);
  expect(
    month.runsWhere(`state IN ('failed', 'blocked', 'cancelled') OR created_at < ${month.now - 2 * dayMs}`),
  ).toEqual([]);
  for (const { id, name, schedule } of definitions) {
    const runs = all('SELECT key FROM occurrences WHERE definition_id = ?', id);
    const receipts = all('SELECT * FROM slot_receipts WHERE definition_id = ?', id);
    const skipped = receipts.reduce((sum, { count }) => sum + count, 0);
    if (schedule.kind === 'after') {
      const successes = all(`SELECT 1 FROM occurrences WHERE name = ? AND state = 'succeeded'`, schedule.name);
      expect(runs.length + skipped, name).toBe(successes.length);
    } else if (schedule.kind === 'boot') {
      expect(runs.length + skipped, name).toBe(month.boots);
    } else {
      const [{ cursor, backlog }] = all('SELECT cursor, backlog FROM definitions WHERE id = ?', id);
      const slots = slotsAfter(schedule, start, 300).filter((slot) => slot <= Math.max(cursor, month.now));
      const inReceipts = receipts.flatMap((range) =>
        slots.filter((slot) => slot >= range.first_slot && slot <= range.last_slot),
      );
      expect([...runs.map(slotOf), ...inReceipts, ...JSON.parse(backlog)].sort(), name).toEqual(slots);
      expect(inReceipts, name).toHaveLength(skipped);
    }
  }
  const histories = new Set(Array.from(month.witnessed.values(), (outcomes) => outcomes.join(' ')));
  expect([...histories].filter((history) => !/^(failed ){0,2}(passed|failed|cut)$/.test(history))).toEqual([]);
  expect([histories.size, month.boots > 10, month.witnessed.size > 1500]).toEqual([
    expect.toSatisfy((size) => size >= 7),
    true,
    true,
  ]);
});
