import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeTree } from '../support/files.ts';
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
  expect(await resolve('last')).toBe(latest.id);
  expect(await resolve('last', there)).toBe(nightly.id);
  mkdirSync(join(here, 'below'));
  expect((await resolve('last', join(here, 'below'))).hint).toBe(`The latest of ${here} is ${latest.id}.`);
  const unclear = await resolve('occ_');
  expect(unclear).toMatchObject({ code: 'invalid_input', hint: expect.stringContaining(first.id) });
  expect(unclear.details.candidates).toHaveLength(4);

  const namesake = await (await addSchedule(host, 'true', { name: 'last' })).run();
  expect((await resolve('last')).details.candidates).toEqual([latest.id, namesake.id]);
});
