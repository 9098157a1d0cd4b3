import { existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { buildProgram } from '../../dist/cli/program.js';
import { SalClient } from '../../dist/client/index.js';
import { commitAll, writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';
import { oneStep } from '../support/plans.ts';
import { addSchedule } from '../support/schedules.ts';

test('runs are listed by state, schedule, directory, time and text', async () => {
  const host = await startHost();
  const shop = writeTree(join(host.directory, 'shop'), { 'api/a.txt': 'a' });
  const shopping = writeTree(join(host.directory, 'shopping'), { 'a.txt': 'a' });
  const run = async (command, cwd, name) => (await host.run(oneStep(command), cwd, { name })).occurrence;
  const passed = await run('true', shop, 'Été [100%]');
  const failed = await run('exit 3', join(shop, 'api'), 'api_tests');
  const beside = await run('true', shopping, 'api-tests*');
  const schedule = await addSchedule(host, 'true');
  const before = await schedule.run();
  await schedule.change('replace', { plan: oneStep('echo again') });
  const after = await schedule.run();
  symlinkSync(shop, join(host.directory, 'link'));
  rmSync(shopping, { recursive: true });

  for (const [filter, expected] of [
    [{}, [after, before, beside, failed, passed]],
    [{ states: ['failed', 'blocked'] }, [failed]],
    [{ unresolved: true, cwd: shop }, [failed]],
    [{ schedule: 'nightly' }, [after, before]],
    [{ schedule: before.definition_id }, [after, before]],
    [{ cwd: `${join(host.directory, 'link')}/` }, [failed, passed]],
    [{ cwd: shopping }, [beside]],
    [{ cwd: '/', limit: 2, offset: 1 }, [before, beside]],
    [{ since: failed.started_at, until: before.started_at }, [beside, failed]],
    [{ search: 'éTÉ [100%]' }, [passed]],
    [{ search: 'API_' }, [failed]],
    [{ search: '*' }, [beside]],
    [{ search: 'exited with 3' }, [failed]],
    [{ search: 'shopping', states: ['failed'] }, []],
  ]) {
    const { items } = await host.client.query('occurrences.list', filter);
    expect(
      items.map(({ id }) => id),
      JSON.stringify(filter),
    ).toEqual(expected.map(({ id }) => id));
  }

  const filters = ['--status', 'failed,Succeeded', '--cwd', '.', '--since', '1h', '-n', 1];
  expect(await host.ok('runs', ...filters, { cwd: shop })).toMatchObject({
    items: [{ id: failed.id, cwd: join(shop, 'api') }],
    next_offset: 1,
  });
  const { stdout } = await host.sal('runs', '--search', 'api_');
  expect(stdout).toMatch(new RegExp(`^RUN .*\n${failed.id} +failed \\(.*shop/api +api_tests\n$`));
  expect(await host.json('runs', '--schedule', 'weekly')).toMatchObject({ exitCode: 5 });
  expect((await host.json('runs', '--state', 'failed')).error.hint).toContain('--status failed');
});

test('a run is named by its id, the start of it, its schedule, or `last`', async () => {
  const host = await startHost();
  const [here, there] = [host.workspace(), host.workspace()];
  const first = (await host.run(oneStep('true'), here)).occurrence;
  const latest = (await host.run(oneStep('echo changed > a.txt; echo said'), here)).occurrence;
  const schedule = await addSchedule(host, 'true', { cwd: there });
  const resolve = (run, cwd = here) =>
    host.client.query('occurrences.resolve', { run, cwd }).then(
      ({ occurrence_id }) => occurrence_id,
      (error) => error.toJSON(),
    );
  expect(await resolve('nightly')).toMatchObject({
    code: 'not_found',
    hint: '`sal schedules run nightly` runs it now.',
  });
  await schedule.run();
  const nightly = await schedule.run();

  expect(await resolve(first.id)).toBe(first.id);
  expect(await resolve(first.id.slice(0, 11))).toBe(first.id);
  expect(await resolve(first.id.slice(4, 11))).toBe(first.id);
  expect(await resolve(first.id.slice(4, 6))).toMatchObject({ code: 'not_found' });
  expect(await resolve('nightly')).toBe(nightly.id);
  expect(await resolve('nighlty')).toMatchObject({ code: 'not_found', hint: 'Did you mean "nightly"?' });
  expect((await resolve('weekly')).hint).toContain('sal runs');
  await expect(host.client.query('schedules.inspect', { definition_id: 'Nightly' })).rejects.toMatchObject({
    hint: 'Did you mean "nightly"?',
  });
  expect(await resolve('last')).toBe(latest.id);
  expect(await resolve('last', there)).toBe(nightly.id);
  mkdirSync(join(here, 'below'));
  expect((await resolve('last', join(here, 'below'))).hint).toBe(`The latest of ${here} is ${latest.id}.`);
  const unclear = await resolve('occ_');
  expect(unclear).toMatchObject({ code: 'invalid_input', hint: expect.stringContaining(first.id) });
  expect(unclear.details.candidates).toHaveLength(4);

  const sal = (...args) => host.ok(...args, { cwd: here });
  for (const command of [['status'], ['wait'], ['jobs', 'occurrence'], ['apply']]) {
    expect((await sal(...command, 'last')).occurrence.id).toBe(latest.id);
  }
  expect((await host.sal('logs', latest.id.slice(0, 12))).stdout).toBe('said\n');
  expect((await sal('diff', 'nightly')).diff.occurrence_id).toBe(nightly.id);
  expect(await host.json('retry', 'occ_')).toMatchObject({ exitCode: 2 });
  const offered = (await host.sal('complete', '--', 'cancel', 'last', '')).stdout.match(/^\S+/gm);
  expect(offered.slice(0, 3)).toEqual(['last', 'nightly', nightly.id]);

  const byHand = (await host.run(oneStep('true'), there)).occurrence;
  const unmet = { ...oneStep('touch b.txt'), acceptance: [{ command: 'false' }] };
  const broken = await (await addSchedule(host, unmet, { name: 'lint', cwd: there })).run();
  const note = `\`last\` is ${broken.id}, a run of the schedule "lint". The latest run started by hand here is ${byHand.id}.`;
  expect((await host.sal('diff', 'last', { cwd: there })).stderr).toBe(`${note}\n`);
  expect(await host.json('apply', 'last', { cwd: there })).toMatchObject({
    exitCode: 3,
    error: { message: expect.stringContaining(broken.id), hint: expect.stringContaining(note) },
  });
  expect((await host.json('apply', 'lint')).exitCode).toBe(3);
  expect(existsSync(join(there, 'b.txt'))).toBe(false);
  expect((await host.ok('apply', broken.id.slice(0, 12))).applied).toBe(1);

  const namesake = await (await addSchedule(host, 'true', { name: 'last' })).run();
  expect((await resolve('last')).details.candidates).toEqual([latest.id, namesake.id]);
});

test('every command that takes a run takes it in each of those ways', () => {
  const everyCommand = (command) => [command, ...command.commands.flatMap(everyCommand)];
  const operands = everyCommand(buildProgram()).flatMap(({ registeredArguments }) => registeredArguments);
  expect(operands.filter((operand) => /^occ/.test(operand.name()))).toEqual([]);
  expect(
    everyCommand(buildProgram()).filter((command) =>
      command.registeredArguments.slice(1).some((operand) => operand.name() === 'run'),
    ),
  ).toEqual([]);
});

test('cancel takes several runs or a filter, and the inbox is marked as seen at once', async () => {
  const host = await startHost({ settings: { concurrency: 1 } });
  const [here, there] = [host.workspace(), host.workspace()];
  const done = (await host.run(oneStep('true'), here)).occurrence;
  const failed = [];
  for (const cwd of [here, here, there]) {
    failed.push((await host.run(oneStep('false'), cwd)).occurrence);
  }
  const holder = new SalClient({ state: host.state });
  await holder.query('sessions.acquire', { session_id: failed[2].session_id });
  expect(await host.ok('inbox', 'ack', '--all')).toEqual({ acknowledged: 3, needed_action: 2, passed_over: 1 });
  expect(await host.ok('inbox', 'ack', '--all', '--takeover')).toMatchObject({ acknowledged: 1 });
  holder.close();

  const unresolved = async () => (await host.client.query('occurrences.list', { unresolved: true })).items.length;
  expect((await host.json('cancel')).exitCode).toBe(2);
  expect((await host.json('cancel', failed[0].id, 'nightyl')).exitCode).toBe(5);
  expect(await unresolved()).toBe(3);
  expect(await host.json('cancel', done.id, failed[0].id.slice(0, 12))).toMatchObject({
    exitCode: 3,
    cancelled: [{ id: failed[0].id, state: 'cancelled' }],
    refused: [{ occurrence_id: done.id, error: { code: 'conflict' } }],
  });
  expect((await host.ok('cancel', '--status', 'failed', '--cwd', here)).cancelled).toMatchObject([
    { id: failed[1].id },
  ]);

  const witness = host.witness();
  await host.output((await host.submit(oneStep(host.gate().command))).id, /waiting/);
  await Promise.all([1, 2, 3].map(() => host.submit(oneStep(witness.command))));
  expect((await host.sal('cancel', '--all')).stdout).toContain('Cancelled 5 runs.');
  expect([await unresolved(), witness.count()]).toEqual([0, 0]);
});

test('a repeated request never reaches a run that the first did not mean', async () => {
  const host = await startHost();
  const cwd = host.workspace();
  const { id } = (await host.run(oneStep('false'), cwd)).occurrence;
  const repeatable = (...args) => host.json(...args, '--request-id', 'once', { cwd });
  const { occurrence: second } = await repeatable('retry', 'last', '--detach');
  expect((await repeatable('retry', 'last', '--detach')).error.hint).toContain(`"last" now means ${second.id}`);
  expect((await repeatable('retry', id, '--detach')).occurrence.id).toBe(second.id);
  for (const runs of [['--all'], [id, 'last']]) {
    expect((await repeatable('cancel', ...runs)).exitCode).toBe(2);
  }
  expect((await host.wait(second.id)).occurrence.state).toBe('failed');
});

test('a run in a subdirectory of a repository says what its copy lacks', async () => {
  const host = await startHost();
  const top = host.workspace({ 'package.json': '{}', 'api/a.txt': 'a', '.gitignore': 'scratch\n', 'scratch/b': 'b' });
  commitAll(top);
  const said = async (cwd) => (await host.sal('run', '--', 'true', { cwd: join(top, cwd) })).stderr;
  expect(await said('api')).toContain(
    `rest of the repository ${top}: .git, package.json, scratch. To copy it all, add --cwd`,
  );
  const added = async (source) =>
    (
      await host.sal(
        'schedules',
        'add',
        '--cwd',
        join(top, 'api'),
        '--name',
        source,
        '--manual',
        '--source',
        source,
        '--',
        'true',
      )
    ).stderr;
  expect([await added('live'), await added('in-place')]).toEqual([expect.stringContaining('Only api/ is copied'), '']);
  expect(await said('.')).not.toContain('repository');
  expect(await said('scratch')).not.toContain('repository');
});
