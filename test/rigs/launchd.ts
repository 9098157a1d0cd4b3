import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { commandIn, copyBuild, runCopy } from '../support/builds.ts';
import { linesOf } from '../support/files.ts';
import { createHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';

/** A test host whose `launchctl` is the recording stand-in, so that it can install a service on any platform. */
export function createLaunchdHost(context, { prefixName = 'prefix', ...options } = {}) {
  needs(context, 'python3', 'a self-contained Node');
  const host = createHost(options);
  const { HOME } = host.env;
  const tools = join(host.directory, 'tools');
  mkdirSync(tools);
  symlinkSync(join(import.meta.dirname, 'launchctl.py'), join(tools, 'launchctl'));
  host.env.PATH = `${tools}:/usr/bin:/bin:${process.env.PATH}`;
  const prefix = join(host.directory, prefixName);
  const domain = `gui/${process.getuid()}`;
  const launchctl = (...args) => execFileSync('launchctl', args, { env: host.env });
  onTestFinished(() => {
    for (const name of readdirSync(HOME).filter((file) => file.endsWith('.loaded'))) {
      launchctl('bootout', `${domain}/${name.replace('.loaded', '')}`);
    }
  });

  const build = copyBuild(host.path('build'));
  const installArgs = ['host', 'install', '--platform', 'launchd', '--prefix', prefix];
  return Object.assign(host, {
    prefix,
    domain,
    installArgs,
    build,
    launchctl,
    runCopy: (command, args) => runCopy(command, args, host.env),
    plist: join(HOME, 'Library/LaunchAgents/local.sal.plist'),
    launcher: (...args) => host.runCopy([join(prefix, 'bin/sal')], args),
    /** Installs from `build`, or from another `copyBuild`. */
    async install(root = build, ...flags) {
      const installed = await host.runCopy(commandIn(root), [...installArgs, ...flags]);
      expect(installed.exitCode, JSON.stringify(installed)).toBe(0);
      return installed;
    },
    /** The calls of `launchctl` that change something. */
    calls: () =>
      linesOf(join(HOME, 'launchctl-calls'))
        .map((line) => JSON.parse(line))
        .filter(([verb]) => !verb.startsWith('print')),
    /** How each run of the job has ended. */
    exits: () => linesOf(join(HOME, 'local.sal.exits')).map(Number),
  });
}
