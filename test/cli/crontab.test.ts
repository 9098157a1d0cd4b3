import { chmodSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { shellQuote } from '../../dist/base/shell-words.js';
import { projectRoot, writeTree } from '../support/files.ts';
import { createHost, salPath, startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';

const patiently = { timeout: 30_000 };

function programs(directory, scripts) {
  writeTree(
    directory,
    Object.fromEntries(Object.entries(scripts).map(([name, text]) => [name, `#!/bin/sh\n${text}\n`])),
  );
  for (const name of Object.keys(scripts)) {
    chmodSync(join(directory, name), 0o755);
  }
  return directory;
}

/** Debian's cron, in namespaces where it sees no crontab but this one. Only `@reboot` spares the wait for a minute. */
function startCron(host, crontab) {
  const atOnce = host.file(crontab.replace(/^[ \t]*(@\w+|[\d*]\S*([ \t]+\S+){4})/gm, '@reboot'), '');
  const passwd = host.file(`root:x:0:0::${host.env.HOME}:/bin/sh\n`, '');
  const script = `
    for hidden in /run /var/spool /etc/cron.d; do [ ! -d $hidden ] || mount -t tmpfs -o mode=755 none $hidden; done
    for hidden in /etc/crontab /etc/environment /etc/default/locale; do [ ! -e $hidden ] || mount --bind /dev/null $hidden; done
    mount --bind "$2" /etc/passwd
    install -D -m 600 "$1" /var/spool/cron/crontabs/root
    exec cron -f`;
  const namespaces = ['--mount-proc', '--pid', '--net', '--fork', '--kill-child'];
  const options = { reject: false, extendEnv: false, env: { PATH: `${process.env.PATH}:/usr/sbin` } };
  const cron = execa('unshare', [...namespaces, 'sh', '-ec', script, 'sh', atOnce, passwd], options);
  onTestFinished(async () => {
    cron.kill('SIGKILL');
    await cron;
  });
}

test("each imported line gets the arguments, variables, directory and input that Debian's cron gives it", async (context) => {
  needs(context, 'linux', 'root', 'unshare', 'cron');
  const host = await startHost();
  const seen = writeTree(host.path('seen'), {});
  const probe = `out=${seen}/$1
    { printf '[%s]\\n' "$@"; pwd; cat; printf '\\0'; cat /proc/$$/environ; } > "$out.part" && mv "$out.part" "$out"`;
  const bin = programs(join(host.env.HOME, 'bin'), { probe });
  const crontab = String.raw`# m h dom mon dow command
17 3 1 1 *  bin/probe bare
MAILTO=ops@example.com
PATH=${bin}:/usr/bin:/bin

*/5 3 1 1 *   $HOME/bin/probe home ~ >/dev/null 2>&1
# weekday dump
30 2 1 1 1-5  probe escaped dump-$(echo +\%F).gz 'a\b' "two\\\\slashes" | cat
0 0 1,15 1 sun flock -n job.lock probe remark data/   # not an argument
@reboot       ./bin/probe boot
CRON_TZ=Asia/Tokyo
0 9 1 1 *     probe input -s "it's"%First line%100\% of the second's \n
0 9 1 1 *     probe ended%line%
0 9 1 1 *     probe empty%
#15 4 * * *   probe off
  SPACED = two words
QUOTED=" padded "
LITERAL=$HOME/x # kept
EMPTY=""
	0	9	1	1	*	probe variables "$SPACED" "$QUOTED" "$LITERAL"
SHELL=/bin/bash
@yearly probe bash {a,b} "$0"
@yearly probe bash-input {a,b}%text
`;
  const names = [
    'bare',
    'bash',
    'bash-input',
    'boot',
    'empty',
    'ended',
    'escaped',
    'home',
    'input',
    'remark',
    'variables',
  ];
  const collect = async () => {
    await expect.poll(() => readdirSync(seen).sort(), patiently).toEqual(names);
    return names.map((name) => {
      const [given, ...variables] = readFileSync(join(seen, name), 'utf8').split('\0');
      rmSync(join(seen, name));
      const isOurs = /^(SAL_\w+|USER|TMPDIR)=/;
      return { given, variables: variables.filter((variable) => !isOurs.test(variable)).sort() };
    });
  };
  startCron(host, crontab);
  const underCron = await collect();

  const imported = await host.sal('schedules', 'import', '-', { input: crontab });
  const { changes } = await host.ok('schedules', 'sync', host.file(imported.stdout, '.yaml'));
  for (const { name } of changes) {
    await host.client.mutate('schedules.run', { definition_id: name });
  }
  expect(await collect()).toEqual(underCron);
});

test('an import names its jobs, holds none up, and says what differs', async () => {
  const host = createHost();
  const file = host.file(
    [
      'MAILTO=ops@example.com',
      '# Nightly dump',
      '30 2 * * 1-5 pg_dump shop',
      '* * * * * cd /srv && nice -n 5 ./poll.sh',
      '* * * * * poll &',
      'CRON_TZ=Asia/Tokyo',
      'RANDOM_DELAY=10',
      '-0~30 9 * * * -n report',
      '0 0 31 2 * never',
      '*/2 * * * * often',
    ].join('\r\n'),
    '',
  );
  const { schedules, notes } = await host.ok('schedules', 'import', file);
  const usual = { cwd: '~', source: 'in-place', timeout: 'none', on_failure: 'close', on_interrupt: 'close' };
  expect(schedules).toMatchObject({
    'nightly-dump': { ...usual, cron: '30 2 * * 1-5', gap: 'next', missed: 'skip' },
    poll: usual,
    'poll-2': usual,
    report: { cron: expect.stringMatching(/^([12]?\d|30) 9 /), tz: 'Asia/Tokyo', jitter: '10m', command: 'report' },
    never: { manual: true },
    often: { jitter: '2m' },
  });
  const notesOn = (name) => notes.flatMap((each) => (each.name === name ? each.note : [])).join('\n');
  expect(notesOn('nightly-dump')).toContain('notify.command');
  expect(notesOn('poll-2')).toContain('background');
  const { stdout } = await host.sal('schedules', 'import', file);
  expect(stdout).toContain('never overlap');
  expect((await host.ok('check', host.file(stdout, '.yaml'))).schedules).toHaveLength(6);
});

test("--system takes the user's own lines, and a line that is no job is refused by its number", async () => {
  const host = createHost();
  const input = `17 * * * * ${userInfo().username} cd / && run-parts /etc/cron.hourly\n@daily somebody-else backup\n`;
  const { schedules, warnings } = await host.ok('schedules', 'import', '--system', '-', { input });
  expect(Object.values(schedules)).toMatchObject([{ command: 'cd / && run-parts /etc/cron.hourly' }]);
  expect(warnings).toEqual([expect.stringMatching(/Line 2.*somebody-else/)]);
  for (const line of ['* * * * backup', '61 * * * * backup', '@often backup', 'backup', '* * * * * echo “a”']) {
    const { error, exitCode } = await host.json('schedules', 'import', '-', { input: `\n${line}\n` });
    expect([exitCode, error.message], line).toEqual([2, expect.stringContaining('line 2')]);
  }
});

test('the guide from cron, typed as it is printed, ends in a host that alerts, beats, is measured and is backed up', async (context) => {
  needs(context, 'curl');
  let beats = 0;
  const server = createServer((_request, response) => response.end(String(++beats)));
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => server.close());
  const host = createHost();
  const home = writeTree(host.env.HOME, {
    table: '# Dump\n0 3 1 1 * echo no database; exit 3\n',
    '.sal-heartbeat': `http://127.0.0.1:${server.address().port}/`,
  });
  const bin = programs(host.path('bin'), {
    sal: `exec ${shellQuote(process.execPath)} ${shellQuote(salPath)} "$@"`,
    crontab: 'case $1 in -l) cat ~/table;; -r) rm ~/table;; -) cat > ~/table;; esac',
    mail: '{ echo "$2"; cat; } >> ~/mail',
  });
  host.env.PATH = `${bin}:${host.env.PATH}`;
  const type = (lines) => execa('sh', ['-ec', lines], { cwd: home, env: host.env, extendEnv: false });
  const read = (name) => (existsSync(join(home, name)) ? readFileSync(join(home, name), 'utf8') : '');

  const guide = readFileSync(join(projectRoot, 'docs/guides/replace-cron.md'), 'utf8');
  await type(Array.from(guide.matchAll(/^```sh\n(.*?)^```/gms), ([, block]) => block).join(''));
  await expect.poll(() => beats, patiently).toBeGreaterThan(0);
  await host.event('backup.created');

  await host.wait((await host.ok('schedules', 'run', 'dump')).occurrence.id);
  await expect.poll(() => read('mail'), patiently).toMatch(/: dump: failed.*exited with 3.*no database/s);
  await type(/^\* \* \* \* \* (.*)/m.exec(read('table'))[1]);
  expect(read('metrics/sal.prom')).toContain('sal_schedule_consecutive_failures{schedule="dump"} 1');
});
