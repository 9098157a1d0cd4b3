import { expect, test } from 'vitest';
import { startHost } from '../support/host.ts';
import { addSchedule, itemsOf } from '../support/schedules.ts';

/** A command that fails until it has run `times` times. */
const passesAt = (witness, times, code = 1) =>
  `${witness.command}; [ $(wc -l < ${witness.path}) -ge ${times} ] || exit ${code}`;
const untilWaiting = (host, id) => host.event('occurrence.waiting', (event) => event.occurrence_id === id);

test('`sal run --retry` follows a flaky command to its success, and history shows every attempt', async () => {
  const host = await startHost();
  const witness = host.witness();
  const flags = ['--cwd', host.workspace(), '--retry', 3, '--retry-delay', '50ms'];
  const { occurrence, task } = await host.ok('run', ...flags, '--', 'sh', '-c', passesAt(witness, 3));
  expect(task.attempts.map(({ state }) => state)).toEqual(['failed', 'failed', 'completed']);
  const gaps = task.attempts.slice(1).map(({ started_at }, index) => started_at - task.attempts[index].ended_at);
  expect(gaps.map((gap, index) => gap >= 49 * 2 ** index)).toEqual([true, true]);
  expect(task.charges.runtime_ms).toBeGreaterThanOrEqual(150);
  expect(await itemsOf(host, 'failed')).toEqual([]);
  expect((await host.sal('status', occurrence.id)).stdout.match(/^att_\w+ +run /gm)).toHaveLength(3);
});

test('a timeout and a failed check are retried, other exit codes than `on_exit` are not, and the last failure alerts', async () => {
  const host = await startHost();
  const retry = { attempts: 2, delay: '1ms' };
  const outcomeOf = async (step, more) => {
    const { occurrence, task } = await host.run({ steps: [{ retry, ...step }], ...more });
    return [occurrence.reason, task.attempts.length];
  };
  expect(await outcomeOf({ command: 'sleep 60', timeout: '50ms' })).toEqual(['timeout', 2]);
  const acceptance = [{ key: 'no', command: 'false' }];
  expect(await outcomeOf({ command: 'true', checks: ['no'] }, { acceptance })).toEqual(['check_failed', 2]);
  expect(await outcomeOf({ command: 'exit 75', retry: { ...retry, on_exit: [75] } })).toEqual(['step_failed', 2]);
  expect(await outcomeOf({ command: 'exit 1', retry: { ...retry, on_exit: [75] } })).toEqual(['step_failed', 1]);
  expect(await outcomeOf({ command: 'false', retry: { attempts: 2, delay: '2h' } })).toEqual(['limit', 1]);
  const rewriting = { acceptance: [{ key: 'no', command: 'echo formatted > a.txt' }] };
  expect(await outcomeOf({ command: 'true', checks: ['no'] }, rewriting)).toEqual(['check_failed', 1]);
  expect(await itemsOf(host, 'failed')).toHaveLength(5);
});

test('a delay holds no slot and survives a kill, `continue` ends it early, and an interruption is never retried', async () => {
  const host = await startHost({ settings: { concurrency: 1 } });
  const [short, long, gate] = [host.witness(), host.witness(), host.gate()];
  const submit = (command, delay) => host.submit({ steps: [{ command, retry: { attempts: 5, delay } }] });
  const patient = await submit(passesAt(long, 2), '30m');
  await untilWaiting(host, patient.id);
  const hasty = await submit(passesAt(short, 2), '2s');
  await untilWaiting(host, hasty.id);
  const cut = await submit(gate.command, '1ms');
  await host.output(cut.id, /waiting/);
  await host.killDaemon();

  expect(await host.wait(cut.id)).toMatchObject({ occurrence: { reason: 'interrupted' }, task: { attempts: [{}] } });
  expect([(await host.wait(hasty.id)).occurrence.state, short.count(), long.count()]).toEqual(['succeeded', 2, 1]);
  expect((await host.ok('continue', patient.id)).occurrence.state).toBe('succeeded');
});

test('`--on-interrupt close` saves and reports the run that a crash cut short, and the next one runs', async () => {
  const host = await startHost();
  const [witness, gate] = [host.witness(), host.gate()];
  const command = `${witness.command}; echo half > half.txt; [ $(wc -l < ${witness.path}) -gt 1 ] || { ${gate.command}; }`;
  const schedule = await addSchedule(host, command, { on_interrupt: 'close' });
  const { id } = (await schedule.change('run')).occurrence;
  await host.output(id, /waiting/);
  host.crashAt('interruption-undrained');
  process.kill((await host.daemon()).pid, 'SIGKILL');

  const { occurrence } = await host.wait(id);
  expect(occurrence).toMatchObject({ state: 'failed', reason: 'interrupted', resolved_at: expect.any(Number) });
  expect((await host.sal('diff', id)).stdout).toContain('+half');
  expect(await itemsOf(host, 'failed')).toMatchObject([{ occurrence_id: id, needs_action: true }]);
  const next = await schedule.run();
  expect([next.state, witness.lines()]).toEqual(['succeeded', [id, next.id]]);
});

test('an unknown effect holds a schedule that closes interruptions', async () => {
  const host = await startHost({ settings: { connectors: { blind: { command: 'true' } } } });
  const plan = { steps: [{ command: 'true' }], connector: 'blind' };
  const schedule = await addSchedule(host, plan, { on_interrupt: 'close', on_failure: 'close' });
  host.crashAt('effect-unsettled');
  expect(await schedule.run()).toMatchObject({ state: 'blocked', reason: 'outcome_unknown', resolved_at: null });
});
