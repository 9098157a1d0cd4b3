import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeEach, expect, test, vi } from 'vitest';
import { runTrial } from '../../scripts/fleet/trial.mjs';
import { Fleet } from '../rigs/temporal/fleet.mjs';
import { linesOf, projectRoot } from '../support/files.ts';
import { needs } from '../support/needs.ts';
import { startGateway } from './tls.ts';

const apiKey = 'key-of-the-test';
let fleet;
let gateway;
let starting;

/** One server and three hosts of two slots for all the tests. The third goes through TLS, with an API key. */
async function startFleet() {
  fleet = new Fleet();
  await fleet.start();
  gateway = await startGateway(fleet.directory, fleet.server.address, apiKey);
  cpSync(join(import.meta.dirname, 'own'), join(fleet.directory, 'own'), { recursive: true });
  await Promise.all([
    fleet.addHost(),
    fleet.addHost(),
    fleet.addHost(throughGateway(apiKey)),
    fleet.startNode(['own/worker.mjs', fleet.server.address]),
  ]);
}

/** A part in each of the three places that Temporal's tools read. */
function throughGateway(key) {
  const { address, path } = gateway;
  writeFileSync(path('temporal.toml'), `[profile.secure.tls]\nserver_ca_cert_path = "${path('authority.pem')}"\n`);
  const flags = [
    ...['--config-file', path('temporal.toml'), '--profile', 'secure', '--tls-server-name', 'server.test'],
    ...['--tls-cert-path', path('client.pem'), '--tls-key-path', path('client.key')],
  ];
  return { address, flags, env: { TEMPORAL_API_KEY: key } };
}

beforeEach(async (context) => {
  needs(context, 'temporal', "Temporal's SDK", 'openssl');
  starting ??= startFleet();
  await starting;
});

afterAll(async () => {
  await fleet?.stop();
  gateway?.close();
});

const eventually = (check) => vi.waitFor(check, { timeout: 100_000, interval: 50 });
const inputOf = (command) => ({ cwd: '.', plan: { steps: [{ command }] } });
const own = (type, args, options) =>
  fleet.client.workflow.start(type, { taskQueue: 'own', workflowId: randomUUID(), args, ...options });
const failureOf = async (handle) => (await (await handle).result().then(expect.unreachable, (error) => error)).cause;
const resultOf = async (handle) => (await handle).result();
const runsOf = async ({ workflowId }) =>
  (await Promise.all(fleet.hosts.slice(0, 3).map((host) => host.runs())))
    .flat()
    .filter(({ name }) => name === workflowId);

function witness() {
  const path = join(fleet.directory, randomUUID());
  return { command: `echo $SAL_OCCURRENCE_ID >> ${path}`, lines: () => linesOf(path) };
}

/** A workflow whose step has begun, and goes on until `open()`. */
async function startHeld(options) {
  const [{ command, lines }, gate] = [witness(), join(fleet.directory, randomUUID())];
  execFileSync('mkfifo', [gate]);
  const handle = await fleet.run(`${command}; cat ${gate}`, options);
  await eventually(() => expect(lines()).toHaveLength(1));
  const [{ lastWorkerIdentity }] = (await handle.describe()).raw.pendingActivities;
  return { handle, lines, host: fleet.hostNamed(lastWorkerIdentity), open: () => writeFile(gate, '') };
}

/** Resets a workflow to the end of one of its workflow tasks, counted from 0. */
async function reset({ workflowId, firstExecutionRunId: runId }, task) {
  const { events } = await fleet.client.workflow.getHandle(workflowId, runId).fetchHistory();
  await fleet.client.workflowService.resetWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId, runId },
    workflowTaskFinishEventId: events.filter((event) => event.workflowTaskCompletedEventAttributes)[task].eventId,
    requestId: randomUUID(),
  });
  return fleet.client.workflow.getHandle(workflowId);
}

test('a failed run is a result, and a reused id, a second call and a continued workflow are new work', async () => {
  const { command, lines } = witness();
  const options = { workflowId: 'reused', retry: { maximumAttempts: 3 } };
  const failed = await resultOf(fleet.run(`${command}; exit 3`, options));
  expect(failed).toEqual({ host: expect.any(String), occurrence: expect.objectContaining({ state: 'failed' }) });
  expect(readFileSync(join(fleet.hostNamed(failed.host).state, 'temporal-host-id'), 'utf8')).toBe(`${failed.host}\n`);

  const again = await resultOf(fleet.run(`${command}; exit 3`, options));
  const four = await resultOf(own('generations', [inputOf(command)]));
  expect(new Set(lines()).size).toBe(6);
  expect(lines().sort()).toEqual([failed, again, ...four].map(({ occurrence }) => occurrence.id).sort());
});

test('what is outside --cwd or malformed is refused, and nothing runs', async () => {
  const { command, lines } = witness();
  mkdirSync(`${fleet.work}-beside`);
  mkdirSync(join(fleet.work, 'links'));
  symlinkSync(`${fleet.work}-beside`, join(fleet.work, 'links/out'));
  const cases = [
    [{ cwd: `${fleet.work}-beside` }, /is outside/],
    [{ cwd: '../work-beside' }, /is outside/],
    [{ cwd: 'links/out' }, /is outside/],
    [{ cwd: 'missing' }, /is not a directory/],
    [{ args: [] }, /input of salRun/],
    [{ args: [{ cwd: '.', plan: { steps: [{ comand: command }] } }] }, /comand/],
    [{ args: [{ cwd: '.', plan: { steps: [{ command }], executor: 'missing' } }] }, /missing/],
    [{ options: { lostAfterMs: '2m' } }, /lostAfterMs/],
    [{ options: { lostAfter: 5000 } }, /"lostAfter" is not an option/],
    [{ options: 5000 }, /5000 is not an option/],
  ];
  const failures = await Promise.all(cases.map(([options]) => failureOf(fleet.run(command, options))));
  expect(failures.map(({ type, nonRetryable, message }) => [type, nonRetryable, message])).toEqual(
    cases.map(([, words]) => ['SalRefused', true, expect.stringMatching(words)]),
  );
  expect(lines()).toEqual([]);
  await execa('rm', ['-r', join(fleet.work, 'links')]);
});

test('a retried or reset workflow finds its run or is refused, and never chooses afresh', async () => {
  const retried = witness();
  const retry = { maximumAttempts: 3, initialInterval: 100 };
  const refusal = failureOf(own('failsAfterwards', [inputOf(retried.command)], { retry }));

  const { handle, lines, open } = await startHeld();
  expect(await failureOf(reset(handle, 0))).toMatchObject({
    type: 'SalRefused',
    message: expect.stringContaining('reset'),
  });
  const afterChoice = await reset(handle, 1);
  await open();
  const { occurrence } = await afterChoice.result();
  expect([occurrence.state, ...lines()]).toEqual(['succeeded', occurrence.id]);

  expect(await refusal).toMatchObject({ type: 'SalRefused', message: expect.stringContaining('retried') });
  expect(retried.lines()).toHaveLength(1);
});

test('the child of a retried or reset workflow is refused too', async () => {
  const { command, lines } = witness();
  const retry = { maximumAttempts: 3, initialInterval: 100 };
  const retried = [1, 2].map((depth) => resultOf(own('failsAfterChild', [inputOf(command), depth], { retry })));
  const parent = await own('parentOfRun', [inputOf(command)]);
  await parent.result();
  expect((await failureOf(reset(parent, 0))).cause.type).toBe('SalRefused');
  expect(await Promise.all(retried)).toEqual(Array(2).fill([2, 'SalRefused']));
  expect(lines()).toHaveLength(3);
});

test('terminating a workflow cancels its run, and a reset, which terminates one too, does not', async () => {
  const kept = await startHeld();
  const afterChoice = await reset(kept.handle, 1);
  const { handle } = await startHeld();
  // Just after a heartbeat, so that the activity from before the reset has its own refused first.
  await eventually(async () =>
    expect((await handle.describe()).raw.pendingActivities[0].heartbeatDetails).toBeTruthy(),
  );
  await handle.terminate();
  await eventually(async () => expect(await runsOf(handle)).toMatchObject([{ state: 'cancelled' }]));
  expect(await runsOf(kept.handle)).toMatchObject([{ state: 'running' }]);
  await kept.open();
  expect((await afterChoice.result()).occurrence.state).toBe('succeeded');
});

test('hosts take only what they have slots for, heartbeats tell of progress, and cancelling cancels', async () => {
  const [busy] = fleet.hosts;
  const local = await busy.client.mutate('jobs.submit', { ...inputOf('sleep 600'), cwd: fleet.work });
  const held = await Promise.all(Array.from({ length: 5 }, () => startHeld()));
  expect(fleet.hosts.map((host) => held.filter((run) => run.host === host).length)).toEqual([1, 2, 2]);
  const [next, unplaced] = [await fleet.run('true'), await fleet.run('true')];

  const [{ handle, host, lines }] = held;
  await eventually(async () => {
    const [{ heartbeatDetails }] = (await handle.describe()).raw.pendingActivities;
    const progress = JSON.parse(Buffer.from(heartbeatDetails.payloads[0].data));
    expect(progress).toMatchObject({ host: host.id, occurrence_id: lines()[0], attempt: { kind: 'step' } });
  });
  await unplaced.cancel();
  expect((await failureOf(unplaced)).name).toBe('CancelledFailure');
  expect([await runsOf(next), await runsOf(unplaced)]).toEqual([[], []]);

  await handle.cancel();
  expect((await failureOf(handle)).name).toBe('CancelledFailure');
  expect(await runsOf(handle)).toMatchObject([{ state: 'cancelled', resolved_at: expect.any(Number) }]);
  expect((await next.result()).host).toBe(host.id);

  await busy.client.mutate('occurrences.cancel', { occurrence_id: local.occurrence.id });
  await Promise.all(held.slice(1).map((run) => run.open().then(() => run.handle.result())));
});

test("a lost host's outcome is unknown, and when it returns the run is found, or cancelled", async () => {
  const { handle, host, lines, open } = await startHeld({ options: { lostAfterMs: 2000 } });
  expect(await host.killWorker('SIGTERM')).toBe(0);
  const { type, message, details } = await failureOf(handle);
  expect([type, message]).toEqual(['SalOutcomeUnknown', expect.stringContaining(`${host.id} is unknown`)]);

  // This one is cancelled before its host has heard of it.
  const [placement] = details;
  const unsent = witness();
  const unsentArgs = [{ ...placement, key: 'temporal:unsent' }, inputOf(unsent.command).plan];
  const cancelled = await own('runAt', unsentArgs);
  await eventually(async () => expect((await cancelled.describe()).raw.pendingActivities).toHaveLength(1));
  await cancelled.cancel();

  await Promise.all([host.startWorker(), open()]);
  const { events } = await handle.fetchHistory();
  const { plan } = JSON.parse(Buffer.from(events[0].workflowExecutionStartedEventAttributes.input.payloads[0].data));
  const { occurrence } = await resultOf(own('runAt', [placement, plan]));
  expect([occurrence.state, ...lines()]).toEqual(['succeeded', occurrence.id]);
  expect((await failureOf(cancelled)).name).toBe('CancelledFailure');
  expect((await resultOf(own('cancelAt', [placement, plan]))).occurrence).toEqual(occurrence);
  expect((await resultOf(own('runAt', unsentArgs))).occurrence).toMatchObject({ state: 'cancelled', started_at: null });
  expect(unsent.lines()).toEqual([]);
});

test('a host whose daemon stays away, or whose ledger was replaced since the choice, runs nothing', async () => {
  const { command, lines } = witness();
  const input = inputOf(command);
  const placement = await resultOf(own('choose', [input]));
  const host = fleet.hostNamed(placement.host);
  await host.stopDaemon();
  const away = await failureOf(own('runAt', [placement, input.plan, { lostAfterMs: 2000 }]));
  expect([away.type, away.message]).toEqual(['SalOutcomeUnknown', expect.stringContaining('No daemon')]);

  await execa('node', [join(projectRoot, 'dist/cli/sal.cjs'), 'db', 'reset', '--hard', '--yes', '--state', host.state]);
  await host.startDaemon();
  const replaced = await failureOf(own('runAt', [placement, input.plan]));
  expect([replaced.type, replaced.message]).toEqual(['SalOutcomeUnknown', expect.stringContaining('replaced')]);
  expect(lines()).toEqual([]);
});

test('a worker that cannot serve says why, and one that can keeps its key from the daemon', async () => {
  const secure = throughGateway(apiKey);
  writeFileSync(gateway.path('unquoted.toml'), `[profile.default]\napi_key = ${apiKey}\n`);
  const cases = [
    [{ flags: ['--config-file', gateway.path('unquoted.toml')] }, 'invalid_input', /line 2 of .*: invalid value\.$/],
    [{ flags: ['--tls-cert-path', gateway.path('client.pem')] }, 'invalid_input', /go together/],
    [throughGateway('another key'), 'unreachable', /wrong key/],
    [{ ...secure, flags: secure.flags.slice(4) }, 'unreachable', /Can't connect/],
    [{ flags: ['--tls-ca-path', 'missing.pem'] }, 'invalid_input', /missing\.pem/],
    [{ flags: ['--namespace', 'missing'] }, 'unreachable', /missing is not found/],
    [{ flags: ['--state', fleet.hosts[0].state] }, 'already_running', /already serves/],
  ];
  const errors = await Promise.all(
    cases.map(([options]) =>
      fleet
        .newHost(options)
        .startWorker()
        .catch((error) => error),
    ),
  );
  expect(errors.map((error) => [error?.code, error?.message])).toEqual(
    cases.map(([, code, words]) => [code, expect.stringMatching(words)]),
  );
  const { daemon } = await fleet.hosts[2].query('daemon.status', {});
  const { stdout } = await execa('ps', ['eww', '-p', String(daemon.pid)]);
  expect([stdout.includes('PATH='), stdout.includes(apiKey)]).toEqual([true, false]);
});

test("in a copy of a host's state no daemon is started, which would run the original's schedules", async () => {
  const copy = fleet.newHost();
  for (const name of ['temporal-host-id', 'temporal-host-place']) {
    cpSync(join(fleet.hosts[0].state, name), join(copy.state, name));
  }
  await expect(copy.startWorker()).rejects.toMatchObject({ code: 'conflict' });
  await expect(copy.client.hello()).rejects.toMatchObject({ details: { absent: true } });
});

test('the export is typed', async () => {
  writeFileSync(
    join(fleet.directory, 'typed.mts'),
    `import { salRun, type SalActivities } from 'sal-host/temporal';
     export const id: string = (await salRun({ cwd: '.', plan: { steps: [{ command: 'true' }] } })).occurrence.id;
     export type Chosen = ReturnType<SalActivities['salChooseHost']>;
     // @ts-expect-error A plan has steps.
     await salRun({ cwd: '.', plan: {} });`,
  );
  const options = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--target', 'es2023'];
  const tsc = join(projectRoot, 'node_modules/.bin/tsc');
  expect((await execa(tsc, [...options, 'typed.mts'], { cwd: fleet.directory, reject: false })).stdout).toBe('');
});

test('through the deaths of a worker, a daemon and the server, none runs twice or is lost', async () => {
  const { outcomes, violations } = await runTrial(fleet, { workflows: 24, faults: ['worker', 'daemon', 'server'] });
  expect(violations).toEqual([]);
  expect(outcomes.succeeded).toBeGreaterThanOrEqual(22);
});
