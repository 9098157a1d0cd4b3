import { expect, test } from 'vitest';
import { createHost } from '../support/host.ts';

test("--env gives a value or the caller's own, and a proxy that is left behind is mentioned once", async () => {
  const host = createHost();
  const options = { cwd: host.workspace(), env: { MINE: "it's $mine", HTTPS_PROXY: 'http://127.0.0.1:1' } };
  const first = await host.sal('run', '--env', 'A=b=c', '--env', 'MINE', '--', 'printenv', 'A', 'MINE', options);
  expect(first.stdout).toContain("b=c\nit's $mine\n");
  expect(first.stderr).toContain('add `--env HTTPS_PROXY`');
  expect((await host.sal('run', '--', 'true', options)).stderr).not.toContain('PROXY');
});

test('`schedules add` says what a reboot does and how long a run may take, and `--timeout none` lifts that', async () => {
  const host = createHost();
  const plan = host.file('steps: [{command: "true", timeout: 10m}]\nlimits: {runtime: 2h}\n', '.yaml');
  const add = async (name, ...rest) =>
    (
      await host.sal('schedules', 'add', '--name', name, '--every', '1d', '--source', 'live', ...rest, {
        cwd: host.workspace(),
      })
    ).stdout;
  expect(await add('usual', '--', 'true')).toMatch(/On interrupt +hold: a reboot.*\nTime limit +1h for each run/);
  expect(await add('planned', plan)).toMatch(/Time limit +2h/);
  expect(await add('endless', plan, '--timeout', 'none')).toMatch(/Time limit +none/);
  const { binding } = await host.ok('schedules', 'inspect', 'endless');
  expect(binding.plan.steps[0].timeout_ms).toBe(600_000);
  await host.ok('schedules', 'test', 'endless');
});

test('bad values are refused at definition with their cause, and delays past the time limit are warned of', async () => {
  const host = createHost();
  const run = (...args) => host.sal('run', ...args, { cwd: host.workspace() });
  const step = (fields) => host.file({ steps: [{ command: 'true', ...fields }] });
  for (const [cause, ...args] of [
    ['at least 1', '--retry', '0', '--', 'true'],
    ['needs --retry', '--retry-delay', '1s', '--', 'true'],
    ['where it is not set', '--env', 'ABSENT', '--', 'true'],
    ['reserved', '--env', 'SAL_ROOT=x', '--', 'true'],
    ['locks', '--lock', 'two words', '--', 'true'],
    ['whole number', '--priority', 'high', '--', 'true'],
    ['with its unit', step({ timeout: 10 })],
    ["can't go with timeout_ms", step({ timeout: '1s', timeout_ms: 5 })],
    ['attempts: 3', step({ retry: 3 })],
  ]) {
    expect(await run(...args)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(cause) });
  }
  expect((await run('--retry', '4', '--retry-delay', '30m', '--', 'true')).stderr).toContain('ends them early');
});
