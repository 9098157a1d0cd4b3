import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { newId } from '../../dist/base/ids.js';
import { statePaths } from '../../dist/base/state-paths.js';
import { createCore } from '../../dist/daemon/open-core.js';
import { defineJob } from '../../dist/drafts/jobs.js';
import { apply } from '../../dist/runs/life/apply.js';
import { trouble } from '../../dist/runs/life/outcomes.js';
import { advance } from '../../dist/triggers/schedules/advance.js';
import { createDefinition, getDefinition } from '../../dist/triggers/schedules/definitions.js';
import { listReceipts } from '../../dist/triggers/schedules/receipts.js';
import { holderOf, reserve } from '../../dist/triggers/schedules/reservations.js';
import { revise, supersede } from '../../dist/triggers/schedules/revisions.js';
import { scratchDirectory } from '../support/files.ts';
import { every, slotOf } from '../support/schedules.ts';

/* The scheduler's rules on a real ledger, with a clock and runs that the test moves itself. */

const minuteMs = 60_000;
const binding = {
  plan: {
    ...{ constraints: [], acceptance: [], deliverables: [], protect: [], env: {}, workspace: { exclude: [] } },
    steps: [{ key: 'step-1', checks: [] }],
    limits: { runtime_ms: minuteMs, verification_runs: 1 },
  },
  workspace: { source: '/', tree_digest: null, files: 0, bytes: 0 },
  executor: { name: 'local' },
  environment: {},
  max_steps: 1,
};
const template = { binding, source: 'in-place', on_failure: 'hold', choices: {} };

const policies = { missed: fc.constantFrom('skip', 'catch_up'), max_catch_up: fc.integer({ min: 1, max: 8 }) };
const schedules = fc.oneof(
  fc.record({
    kind: fc.constant('interval'),
    anchor: fc.constantFrom(0, 500, 7000),
    every_ms: fc.constantFrom(1000, 7000, minuteMs),
    ...policies,
  }),
  fc.record({
    kind: fc.constant('cron'),
    expression: fc.constantFrom('*/2 * * * *', '*/5 * * * *'),
    timezone: fc.constant('UTC'),
    ...policies,
  }),
);
const steps = fc.record({
  afterMs: fc.oneof(fc.constantFrom(0, 500, 1000, minuteMs), fc.nat(3000), fc.nat(10 * minuteMs)),
  action: fc.constantFrom(...'look look look succeed succeed fail ask pause resume resume retime replace'.split(' ')),
  schedule: schedules,
});

/** Worked out apart from the product, by plain arithmetic. */
function slotsIn(schedule, after, through) {
  const { anchor = 0, every_ms = Number.parseInt(schedule.expression.slice(2), 10) * minuteMs } = schedule;
  const slots = [];
  for (let slot = after - ((after - anchor) % every_ms) + every_ms; slot <= through; slot += every_ms) {
    slots.push(slot);
  }
  return slots;
}

function openLedger() {
  const clock = { at: Date.UTC(2027, 0, 1), now: () => clock.at };
  const core = Object.assign(createCore(statePaths(scratchDirectory())), { clock });
  onTestFinished(() => core.ledger.close());
  return core;
}

/** Takes a reserved or failed run through one attempt, and a cancelled one to its end. */
function runTo(core, { id, state, job_id, session_id }, outcome) {
  if (state === 'cancelled') {
    return apply(core, id, { type: 'drained' });
  }
  const job = job_id === null && defineJob(core, binding, 'job', session_id);
  apply(core, id, job ? { type: 'admitted', task_id: job.task_id, job_id: job.id } : { type: 'continued' });
  apply(core, id, {
    type: 'dispatched',
    attempt: { id: newId('att'), kind: 'step', step_key: 'step-1', log_offset: 0 },
  });
  apply(core, id, { type: 'attempt_ended', outcome, exitCode: 0 });
}

function act(core, name, action, schedule) {
  const definition = getDefinition(core, name);
  const holder = holderOf(core, definition);
  const actions = {
    look: () => advance(core, definition, core.clock.at),
    succeed: () => holder && runTo(core, holder, { kind: 'verified' }),
    fail: () => holder && runTo(core, holder, trouble('step_failed')),
    ask: () => holder ?? reserve(core, definition, `asked-${Math.random()}`),
    pause: () => revise(core, definition, { status: 'paused' }),
    resume: () => revise(core, definition, { status: 'active' }),
    retime: () => revise(core, definition, { schedule }),
    replace: () => supersede(core, definition, template, schedule),
    cancel: () => revise(core, definition, { status: 'cancelled' }),
  };
  actions[action]();
}

function allReceipts(core, name) {
  const receipts = [];
  for (let offset = 0; offset !== null; ) {
    const page = listReceipts(core, getDefinition(core, name), offset);
    receipts.push(...page.items);
    offset = page.next_offset;
  }
  return receipts;
}

function runsOf({ ledger }, name) {
  return ledger.all(`SELECT key, created_at FROM occurrences WHERE name = ? AND key LIKE 'schedule:%'`, name);
}

/** Returns the revisions by number, and every slot that came due under any of them. */
function live(core, name, first, story) {
  const revisions = [undefined];
  const due = [];
  createDefinition(core, { name, session_id: 'none', template, schedule: first });
  for (const { afterMs, action, schedule } of [...story, { afterMs: 1000, action: 'cancel' }]) {
    const present = getDefinition(core, name);
    revisions[present.revision] = present;
    due.push(...slotsIn(present.schedule, core.clock.at, core.clock.at + afterMs));
    core.clock.at += afterMs;
    act(core, name, action, schedule);
  }
  return { revisions, due };
}

test('over any downtime, pause and revision, each slot is run once or counted in one receipt', async () => {
  const core = openLedger();
  const reasons = new Set();
  let count = 0;
  const property = fc.asyncProperty(
    schedules,
    fc.array(steps, { maxLength: 40, size: 'max' }),
    async (first, story) => {
      const name = `schedule-${++count}`;
      const { revisions, due } = await core.ledger.write(() => live(core, name, first, story));
      const accounted = [];
      for (const run of runsOf(core, name)) {
        const { status, schedule } = revisions[Number(run.key.split(':')[1])];
        expect(status).toBe('active');
        expect(schedule.missed === 'catch_up' || run.created_at - slotOf(run) <= 1000).toBe(true);
        accounted.push(slotOf(run));
        reasons.add('ran');
      }
      for (const receipt of allReceipts(core, name)) {
        const slots = slotsIn(revisions[receipt.revision].schedule, receipt.first_slot - 1, receipt.last_slot);
        expect(slots).toHaveLength(receipt.count);
        accounted.push(...slots);
        reasons.add(receipt.reason);
      }
      expect(accounted.sort((left, right) => left - right).join()).toBe(due.join());
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 200 });
  expect(reasons).toEqual(new Set(['ran', 'missed', 'overlap', 'paused', 'revised', 'catch_up_stopped']));
});

test('receipts are bounded in number, and their total stays right', async () => {
  const core = openLedger();
  await core.ledger.write(() => {
    const schedule = every(1000, { anchor: 0, missed: 'skip', max_catch_up: 1 });
    createDefinition(core, { name: 'busy', session_id: 'none', template, schedule });
    for (let round = 0; round < 1050; round++) {
      core.clock.at += 3000;
      act(core, 'busy', 'look');
      act(core, 'busy', 'succeed');
    }
  });
  const receipts = allReceipts(core, 'busy');
  expect([receipts.length, receipts.at(-1).reason]).toEqual([1000, 'compacted']);
  expect(receipts.reduce((sum, { count }) => sum + count, runsOf(core, 'busy').length)).toBe(3 * 1050);
});
