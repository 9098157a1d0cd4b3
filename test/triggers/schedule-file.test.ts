import { readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv2020 from 'ajv/dist/2020.js';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { scheduleEntry } from '../../dist/protocol/schedule-file.js';
import { scheduleFileJsonSchema } from '../../scripts/plan-schema.mjs';
import { scriptedAgent } from '../support/agents.ts';
import { commitAll, projectRoot } from '../support/files.ts';
import { createHost, startHost } from '../support/host.ts';

const tidy = { every: '1h', source: 'in-place', command: 'echo tidy' };

/** A directory with a sal.yaml. `sync(schedules)` rewrites that, and returns the changes as "action name". */
function project(host, files = {}) {
  const cwd = host.workspace({ 'a.txt': 'a\n', ...files });
  const write = (schedules) => writeFileSync(join(cwd, 'sal.yaml'), JSON.stringify({ schedules }, null, 1));
  const sync = async (schedules, ...flags) => {
    write(schedules);
    const { changes } = await host.ok('schedules', 'sync', join(cwd, 'sal.yaml'), ...flags);
    return changes.map(({ action, name }) => `${action} ${name}`);
  };
  return { cwd, file: join(cwd, 'sal.yaml'), write, sync };
}

const listed = async (host) => (await host.client.query('schedules.list', {})).items;
const live = async (host) => (await listed(host)).filter(({ status }) => status !== 'cancelled');
const inspect = (host, name) => host.client.query('schedules.inspect', { definition_id: name });

test('a sync adds, retimes, replaces and prunes, and history and keys carry on', async () => {
  const host = await startHost();
  const { cwd, file, write, sync } = project(host, { 'plans/build.yaml': 'steps: [{command: cat a.txt}]\n' });
  await host.ok('schedules', 'add', '--name', 'own', '--manual', '--source', 'in-place', '--', 'true');
  const build = { daily: '03:00', tz: 'UTC', plan: 'plans/build.yaml', on_failure: 'close', keep: 5 };
  const deploy = { after: 'build', source: 'in-place', command: ['echo', 'a b'] };
  expect(await sync({ deploy, build, tidy }, '--dry-run')).toEqual(['add build', 'add tidy', 'add deploy']);
  expect(await live(host)).toHaveLength(1);
  expect(await sync({ deploy, build, tidy })).toHaveLength(3);
  const first = await host.ok('schedules', 'run', 'build', '--key', 'once');
  await host.wait(first.occurrence.id);
  expect(await host.output(first.occurrence.id)).toContain('a\n');

  writeFileSync(join(cwd, 'plans/build.yaml'), 'steps: [{command: echo new}]\n');
  expect((await host.sal('schedules', 'list')).stderr).toContain('build.yaml has been edited');
  expect((await host.sal('doctor')).stdout).toContain('build.yaml has been edited');
  const next = {
    deploy: { ...deploy, expect: '2d' },
    build: { ...build, on_failure: undefined },
    tidy: { ...tidy, every: '2h' },
  };
  write(next);
  const { stdout } = await host.sal('schedules', 'sync', file, '--dry-run');
  expect(stdout).toMatch(/replace build\n.*on_failure.*close.*hold.*\n.*cat a.txt.*echo new/);
  expect(stdout).toMatch(/retime tidy\n.*every_ms.*3600000.*7200000/);
  expect(await sync(next)).toEqual(['replace build', 'retime tidy', 'update deploy']);
  expect((await inspect(host, 'build')).definition).toMatchObject({ on_failure: 'hold', keep: 5 });
  expect((await host.sal('schedules', 'list')).stderr).toBe('');
  expect(await host.ok('schedules', 'run', 'build', '--key', 'once')).toMatchObject({
    duplicate: true,
    occurrence: { id: first.occurrence.id },
  });

  expect(await sync({ tidy: next.tidy })).toEqual([]);
  expect(await sync({ tidy: next.tidy }, '--prune', '--dry-run')).toEqual(['cancel deploy', 'cancel build']);
  expect(await live(host)).toHaveLength(4);
  await sync({ tidy: next.tidy }, '--prune');
  expect((await live(host)).map(({ name }) => name).sort()).toEqual(['own', 'tidy']);
});

test('an unchanged file changes nothing, whatever its spelling, its way in or the caller, and undoes a change by hand', async () => {
  const host = await startHost();
  const { cwd, file, sync } = project(host, { 'plan.yaml': 'steps: [{command: "true"}]\n' });
  const schedules = { tidy, frozen: { every: '3h', plan: 'plan.yaml' } };
  await sync(schedules);
  await host.ok('schedules', 'pause', 'tidy');
  const before = await listed(host);
  const env = { PATH: `/opt/other:${process.env.PATH}`, LANG: 'C.UTF-8' };
  const changesOf = async (...args) => (await host.ok('schedules', 'sync', ...args)).changes;

  writeFileSync(join(cwd, 'a.txt'), 'edited\n');
  expect(await changesOf({ cwd, env })).toEqual([]);
  writeFileSync(join(cwd, 'plan.yaml'), '# A remark.\nsteps:\n  - command: "true"\n');
  writeFileSync(
    file,
    'x-usual: &usual {source: in-place}\nschedules:\n  frozen: {every: 180m, plan: ./plan.yaml, source: frozen}\n  tidy: {<<: *usual, every: 60m, command: echo tidy}\n',
  );
  expect(await changesOf({ cwd, env })).toEqual([]);
  symlinkSync(cwd, join(host.directory, 'current'));
  expect(await changesOf('current/sal.yaml', '--prune')).toEqual([]);
  const essence = ({ id, revision, status, schedule, binding_digest }) => [
    id,
    revision,
    status,
    schedule,
    binding_digest,
  ];
  expect((await listed(host)).map(essence)).toEqual(before.map(essence));

  await host.ok('schedules', 'replace', 'tidy', '--every', '5h', '--', 'echo', 'by hand');
  expect(await changesOf(file)).toMatchObject([{ name: 'tidy', action: 'replace' }]);
  expect((await inspect(host, 'tidy')).definition).toMatchObject({
    status: 'paused',
    schedule: { every_ms: 3_600_000 },
  });
});

test('a bad file changes nothing, and its error names the line and the cause', async () => {
  const host = await startHost();
  const { cwd, file, sync } = project(host, { 'bad.yaml': 'stepz: []\n' });
  await sync({ leader: tidy });
  await host.ok('schedules', 'add', '--name', 'follower', '--after', 'leader', '--source', 'in-place', '--', 'true');
  await host.ok('schedules', 'add', '--name', 'own', '--manual', '--source', 'in-place', '--', 'true');
  await project(host).sync({ theirs: tidy });
  const before = await listed(host);
  const rest = 'source: in-place, command: "true"';
  const faults = [
    [`b: {evry: 1h, ${rest}}`, /line 3.*nearest known field is "every"/],
    [`b: {cron: "61 * * * *", ${rest}}`, /line 3.*0-59/],
    [`b: {${rest}}`, /line 3.*Say when it runs/],
    ['b: {every: 1h, command: "true"}', /line 3.*source/],
    ['b: {every: 1h, plan: missing.yaml}', /line 3.*missing.yaml/],
    ['b: {every: 1h, plan: bad.yaml}', /line 3.*bad.yaml.*steps/],
    ['b:\n    every: 1h\n    plan:\n      steps:\n        - comand: x', /line 7.*"command"/],
    [`b: {every: 1h, cwd: gone, ${rest}}`, /line 3.*gone/],
    [`b: {every: 1h, executor: nowhere, ${rest}}`, /line 3.*nowhere/],
    [`b: {after: c, ${rest}}\n  c: {after: b, ${rest}}`, /for ever/],
    [`b: {after: nobody, ${rest}}`, /line 3.*nobody/],
    ['b: {every: 1h, source: in-place, command: cut -d, -f1 x}', /line 3.*comma/],
    [`b: {after: follower, ${rest}}\n  c: {manual: true, ${rest}}\n  leader: {after: b, ${rest}}`, /for ever/],
    [`a: {every: 2h, ${rest}}`, /line 3/],
    [`own: {every: 1h, ${rest}}`, /line 3.*added by hand/],
    [`theirs: {every: 1h, ${rest}}`, /line 3.*sal.yaml declares/],
  ];
  for (const [entry, cause] of faults) {
    writeFileSync(file, `schedules:\n  a: {every: 1h, ${rest}}\n  ${entry}\n`);
    const { error } = await host.json('schedules', 'sync', '--prune', { cwd });
    expect(`${error?.message} ${error?.hint}`.replaceAll('\n', ' '), entry).toMatch(cause);
  }
  for (const cutShort of ['', 'schedules:\n']) {
    writeFileSync(file, cutShort);
    expect((await host.json('schedules', 'sync', '--prune', { cwd })).exitCode).toBe(2);
  }
  expect(await listed(host)).toEqual(before);
});

test("a deployment's link moves its schedules, an interval keeps its rhythm, and a preview starts no stopped host", async () => {
  const host = await startHost();
  const entries =
    'schedules:\n  tidy: {every: 7d, source: in-place, command: "false"}\n  home: {manual: true, source: in-place, command: pwd, cwd: ~}\n';
  const [link, file] = [join(host.directory, 'current'), 'current/sal.yaml'];
  const deploy = async (text) => {
    const release = host.workspace({ 'sal.yaml': text });
    rmSync(link, { force: true });
    symlinkSync(release, link);
    return { release, ...(await host.ok('schedules', 'sync', file)) };
  };
  await deploy(entries);
  expect((await inspect(host, 'home')).definition.cwd).toBe(host.env.HOME);
  const { anchor } = (await inspect(host, 'tidy')).definition.schedule;
  const { id } = (await host.ok('schedules', 'run', 'tidy')).occurrence;
  await host.wait(id);

  const { release, changes, warnings } = await deploy(entries);
  expect(changes).toMatchObject([{ name: 'tidy', action: 'replace' }]);
  expect(warnings).toContainEqual(expect.stringContaining(`held until you settle ${id}`));
  expect((await inspect(host, 'tidy')).definition.cwd).toBe(release);
  await host.ok('schedules', 'sync', { cwd: release });
  await deploy(entries.replace('7d', '7d, missed: skip'));
  expect((await inspect(host, 'tidy')).definition.schedule).toMatchObject({ anchor, missed: 'skip' });

  await host.ok('daemon', 'stop');
  expect((await host.json('schedules', 'sync', file, '--dry-run')).exitCode).toBe(6);
});

test('a sync mends a schedule whose timing is damaged, which health reports', async () => {
  const host = await startHost();
  const { sync } = project(host);
  await sync({ tidy });
  await host.restart(() => {
    const ledger = new Database(join(host.state, 'ledger.db'));
    ledger.exec(`UPDATE definitions SET schedule = '{"kind": 7}', next_slot = 1`);
    ledger.close();
  });
  await host.event('inbox.opened');
  expect((await host.json('health')).health.problems).toMatchObject([{ kind: 'stopped', schedule: 'tidy' }]);
  expect(await sync({ tidy })).toEqual(['retime tidy']);
  await host.ok('schedules', 'resume', 'tidy');
  expect((await inspect(host, 'tidy')).definition.schedule).toMatchObject({ every_ms: 3_600_000 });
  await host.ok('health');
});

test('a sync that is cut short is finished by the next', async () => {
  const host = await startHost();
  const { file, write, sync } = project(host);
  const schedules = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`job-${index}`, tidy]));
  write(schedules);
  const first = host.sal('schedules', 'sync', file);
  await host.event('definition.created');
  first.kill('SIGKILL');
  await first;
  await sync(schedules);
  expect((await host.client.query('schedules.declared', { file })).items.map(({ name }) => name)).toEqual(
    Object.keys(schedules),
  );
  expect(await sync(schedules)).toEqual([]);
});

test('the keys of an entry are the flags of `schedules add`, and an export gives an empty host the same schedules', async () => {
  const settings = {
    agents: { coder: scriptedAgent([]).route },
    policies: { strict: {} },
    executors: { other: { engine: 'process' } },
  };
  const [host, empty] = [await startHost({ settings }), await startHost({ settings })];
  for (const each of [host, empty]) {
    await each.ok('secrets', 'set', 'TOKEN', { input: 'a-long-secret-value' });
  }
  const cwd = commitAll(
    host.workspace({ 'plan.yaml': 'setup: "true"\ncarry: [state]\nsteps: [{command: a}, {command: [b, "1"]}]\n' }),
  );
  const timing = host.file({ kind: 'interval', every_ms: 5_400_000, anchor: 4_000_000_000_000 });
  const lines = [
    '--every 90m --jitter 5m --missed skip --source in-place --on-failure close --on-interrupt close --expect 26h --keep 9 -- echo 010 no',
    '--daily 02:30 --tz America/New_York --gap next --fold second --max-catch-up 3 --max-steps 1 plan.yaml',
    '--cron @monthly --source git:HEAD --connector git-branch --check true --verify clean --only src --protect test --output *.xml -- make',
    '--at 2099-01-31T09:00 --tz Asia/Tokyo --source live --executor other --secret TOKEN --env MODE=007 --timeout none -- make',
    '--after n0 --source frozen --limit memory=1G --retry 3 --retry-delay 5s --lock db --priority 2 -- make',
    '--watch *.md --quiet 5s --source in-place -- make',
    '--manual --source live --agent coder --model small --on-quota wait --report notes.md --prompt Fix --policy strict --allow fetch:* --daily-cap cost_usd=2.5 --compact --check true',
    `--schedule ${timing} plan.yaml`,
    '--cron @reboot --source in-place -- ./start',
  ];
  for (const [index, line] of lines.entries()) {
    await host.ok('schedules', 'add', '--name', `n${index}`, '--cwd', cwd, ...line.split(' '), { cwd });
  }
  const help = (await host.sal('schedules', 'add', '--help')).stdout;
  const general = ['name', 'help', 'version', 'request-id', 'takeover', 'json', 'state'];
  const flags = Array.from(help.matchAll(/^ {2}(?:-\w, )?--([a-z-]+)/gm), ([, flag]) => flag).filter(
    (flag) => !general.includes(flag),
  );
  expect([...flags, 'plan', 'command'].map((flag) => flag.replaceAll('-', '_')).sort()).toEqual(
    Object.keys(scheduleEntry.shape).sort(),
  );
  expect(flags.filter((flag) => flag !== 'cwd' && !lines.join(' ').includes(`--${flag} `))).toEqual([]);

  const exported = (await host.sal('schedules', 'export')).stdout;
  await empty.ok('schedules', 'sync', empty.file(exported, '.yaml'));
  for (const index of lines.keys()) {
    const [theirs, ours] = [await inspect(host, `n${index}`), await inspect(empty, `n${index}`)];
    const essence = ({ definition: { schedule, source, on_failure, on_interrupt, expect_ms, keep }, binding }) => ({
      schedule: index === 0 ? { ...schedule, anchor: 0 } : schedule,
      policies: [source, on_failure, on_interrupt, expect_ms, keep],
      binding,
    });
    expect(essence(ours), lines[index]).toEqual(essence(theirs));
  }
  expect(await empty.ok('schedules', 'export')).toEqual(parse(exported));
  const accepts = new Ajv2020({ strict: false }).compile(scheduleFileJsonSchema());
  expect(accepts(parse(exported)), JSON.stringify(accepts.errors)).toBe(true);
});

test("the manual's file passes `sal check` without a daemon, and the published JSON Schema, which is current", async () => {
  const host = createHost();
  const [, sample] = /```yaml\n(.*?)```/s.exec(readFileSync(join(projectRoot, 'docs/schedules.md'), 'utf8'));
  const cwd = host.workspace({ 'sal.yaml': sample, 'repair.yaml': 'steps: [{command: make}]\n' });
  const { schedules } = await host.ok('check', join(cwd, 'sal.yaml'));
  expect(schedules).toMatchObject([
    { name: 'repair', cwd, schedule: { time: '03:00' }, plan: { steps: [{ command: 'make' }] } },
    { name: 'tidy', source: 'in-place' },
  ]);
  expect((await host.json('daemon', 'status')).exitCode).toBe(6);

  const published = JSON.parse(readFileSync(join(projectRoot, 'docs/sal.schema.json'), 'utf8'));
  expect(published, 'Run `node scripts/plan-schema.mjs`.').toEqual(scheduleFileJsonSchema());
  const accepts = new Ajv2020({ strict: false }).compile(published);
  expect([accepts(parse(sample)), accepts({ schedules: { a: { evry: '1h' } } })]).toEqual([true, false]);
});
