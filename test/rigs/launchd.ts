import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { projectRoot } from '../support/files.ts';
import { createHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';

const linesOf = (path) => (existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : []);

export const commandIn = (build) => [process.execPath, join(build, 'dist/cli/sal.cjs')];

/** A test host whose `launchctl` is the recording stand-in, so that it can install a service on any platform. */
export function createLaunchdHost(context, { prefixName = 'prefix', ...options } = {}) {
  needs(context, 'python3');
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

  /** Runs some copy of the command with `--json`, and returns the document with how it ended. */
  async function runCopy([program, ...first], args, env = host.env) {
    const how = { env, extendEnv: false, reject: false };
    const { stdout, stderr, exitCode, signal } = await execa(program, [...first, '--json', ...args], how);
    return { ...JSON.parse(stdout || '{}'), exitCode, signal, stderr };
  }

  const build = copyBuild(host.path('build'));
  const installArgs = ['host', 'install', '--platform', 'launchd', '--prefix', prefix];
  return Object.assign(host, {
    prefix,
    domain,
    installArgs,
    build,
    launchctl,
    runCopy,
    plist: join(HOME, 'Library/LaunchAgents/local.sal.plist'),
    launcher: (...args) => runCopy([join(prefix, 'bin/sal')], args),
    /** Installs from `build`, or from another `copyBuild`. */
    async install(root = build, ...flags) {
      const installed = await runCopy(commandIn(root), [...installArgs, ...flags]);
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

/** Its packages are most of the files that each install copies and hashes. */
function withoutTerminalUi(text) {
  return JSON.stringify(JSON.parse(text), (name, value) => (['ink', 'react'].includes(name) ? undefined : value));
}

/** A copy of the project's build, with each file of `changes` rewritten from its text, or from nothing. */
export function copyBuild(directory, changes = {}) {
  for (const part of ['package.json', 'dist', 'host', 'migrations', 'units']) {
    cpSync(join(projectRoot, part), join(directory, part), { recursive: true });
  }
  symlinkSync(join(projectRoot, 'node_modules'), join(directory, 'node_modules'));
  for (const [file, change] of Object.entries({ 'package.json': withoutTerminalUi, ...changes })) {
    const path = join(directory, file);
    writeFileSync(path, change(existsSync(path) ? readFileSync(path, 'utf8') : ''));
  }
  return directory;
}
