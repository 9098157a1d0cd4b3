import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { scratchDirectory } from '../support/files.ts';
import { createHost, salPath, startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';

const sixty = Object.fromEntries(
  Array.from({ length: 60 }, (_, index) => [`part-${index % 3}/${index}`, `${index}\n`]),
);
const planOf = (command) => ({ steps: [{ command }] });
const sparesOf = (host) => readdirSync(join(host.state, 'spares'));
const untilSpares = (host, count) => expect.poll(() => sparesOf(host), { timeout: 60_000 }).toHaveLength(count);

test('a run takes the spare of the run before, which du counts and prune frees', async () => {
  const host = await startHost();
  const source = host.workspace(sixty);
  const look = 'ls -i part-0/0; cat part-1/1; ls';
  const first = await host.run(planOf(`${look}; echo 2 > part-1/1; touch left`), source);
  await untilSpares(host, 1);
  const second = await host.run(planOf(look), source);
  expect(await host.output(second.occurrence.id)).toBe(await host.output(first.occurrence.id));

  await untilSpares(host, 1);
  expect((await host.ok('du')).usage.parts.spares).toBeGreaterThan(60 * 512);
  expect((await host.ok('prune')).prune.leftovers.bytes).toBeGreaterThan(60 * 512);
  expect(sparesOf(host)).toEqual([]);
  await host.ok('doctor');
});

test.for(['spare-unshelved', 'spare-taken'])('a crash at %s costs only the spare', async (point) => {
  const host = await startHost();
  const source = host.workspace(sixty);
  const { pid } = await host.daemon();
  host.crashAt(point);
  await host.run(planOf('echo changed > part-1/1'), source);
  const next = [planOf('grep -qx 1 part-1/1'), source, { key: 'next' }];
  if (point === 'spare-taken') {
    await untilSpares(host, 1);
    await host.submit(...next).catch(() => {});
  }
  await host.replacementOf(pid);
  const { occurrence } = await host.run(...next);
  expect([occurrence.state, occurrence.result.changed]).toEqual(['succeeded', 0]);
  const leftAside = () => readdirSync(join(host.state, 'tmp')).filter((name) => !name.startsWith('pipe_'));
  await expect.poll(leftAside, { timeout: 60_000 }).toEqual([]);
});

test('a run after a one-line edit syncs what changed, and not the sixty files', async (context) => {
  needs(context, 'linux', 'strace');
  const host = createHost();
  const [source, trace] = [host.workspace(sixty), host.path('trace')];
  const calls = ['-f', '-y', '--seccomp-bpf', '-e', 'trace=fsync,fdatasync,syncfs', '-o', trace];
  const tracer = execa('strace', [...calls, process.execPath, salPath, 'daemon', 'start'], { env: host.env });
  await host.daemon();
  await host.run(planOf('true'), source);
  await untilSpares(host, 1);
  const before = readFileSync(trace, 'utf8').length;
  writeFileSync(join(source, 'part-0/0'), 'edited\n');
  await host.run(planOf('echo changed > part-1/1'), source);
  const synced = readFileSync(trace, 'utf8').slice(before);
  await host.ok('daemon', 'stop');
  await tracer;
  expect(new Set(synced.match(/part-\d\/\d+/g))).toEqual(new Set(['part-0/0', 'part-1/1']));
  expect(synced).not.toContain('syncfs');
});

/** Runs a script in a mount namespace of its own, with a new filesystem at `$PWD` and a daemon on it. */
async function onDiskOfItsOwn(context, mkfs, megabytes, script) {
  needs(context, 'linux', 'root', mkfs);
  const directory = scratchDirectory();
  execFileSync('truncate', ['-s', `${megabytes}M`, join(directory, 'image')]);
  const whole = `${mkfs} -q image; mkdir disk; mount -o loop image disk; cd disk; mkdir source
    sal() { "$NODE" "$SAL" "$@"; }
    sal daemon start > /dev/null; trap 'sal daemon stop --now > /dev/null' EXIT
    ${script}`;
  const env = { NODE: process.execPath, SAL: salPath, SAL_STATE: join(directory, 'disk/state') };
  const options = { cwd: directory, env: { ...env, PATH: `${process.env.PATH}:/usr/sbin:/sbin` } };
  return (await execa('unshare', ['--mount', '--propagation', 'private', 'sh', '-ec', whole], options)).stdout;
}

test('on XFS a large file shares its blocks with the source, unless that has changed since the capture', async (context) => {
  const large = join(scratchDirectory(), 'large');
  writeFileSync(large, randomBytes(1024 * 1024));
  const output = await onDiskOfItsOwn(
    context,
    'mkfs.xfs',
    320,
    `cp ${large} source/same; cp ${large} source/edited; touch -r ${large} source/edited
     look='for f in same edited; do cmp $f ${large}; filefrag -v $f | grep -q shared && echo $f is shared; echo >> $f; done'
     sal schedules add --name frozen --cwd source --source frozen --every 1d -- sh -ec "$look" >&2
     echo other | dd of=source/edited conv=notrunc 2> /dev/null; touch -r ${large} source/edited
     sal schedules test frozen; cmp source/same ${large}`,
  );
  expect(output.match(/\w+ is shared/g)).toEqual(['same is shared']);
});

test('spares give way to a capture that needs their room', async (context) => {
  const output = await onDiskOfItsOwn(
    context,
    'mkfs.ext4',
    128,
    `mkdir ../one ../two; head -c 30M /dev/urandom > ../one/data; head -c 28M /dev/urandom > ../two/data
     sal run --cwd ../one -- true
     until [ -n "$(ls state/spares)" ]; do sleep 0.05; done
     sal run --cwd ../two -- sh -c 'echo spares: $(ls $SAL_STATE/spares | wc -l)'`,
  );
  expect(output).toContain('spares: 0');
});
