import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { shellQuote } from '../../dist/base/shell-words.js';
import { statePaths } from '../../dist/base/state-paths.js';
import { acrossRestarts } from '../../dist/client/follow.js';
import { followEvents, readOccurrenceLog, SalClient, waitForOccurrence } from '../../dist/client/index.js';
import { startInBackground, stopDaemon } from '../../dist/host/daemon-control.js';
import { linesOf, projectRoot, scratchDirectory, writeTree } from './files.ts';

export const salPath = join(projectRoot, 'dist/cli/sal.cjs');

/** A state directory of its own for one test, with no daemon yet. Whatever runs in it is stopped afterwards. */
export function createHost(options = {}) {
  const host = new TestHost(scratchDirectory(), options);
  onTestFinished(async () => {
    host.client.close();
    await stopDaemon(statePaths(host.state), { now: true });
  });
  return host;
}

/** The same, with a real supervised daemon. Options: `settings`, `env`, and `state` for another directory. */
export async function startHost(options = {}) {
  const host = createHost(options);
  await startInBackground(statePaths(host.state), host.env);
  return host;
}

class TestHost {
  #names = 0;

  constructor(directory, { settings, env, state }) {
    this.directory = directory;
    this.state = state ?? join(directory, 'state');
    this.crashPoints = writeTree(join(directory, 'crash-points'), {});
    this.env = {
      PATH: process.env.PATH,
      HOME: writeTree(join(directory, 'home'), {}),
      SAL_STATE: this.state,
      SAL_CRASH_POINTS: this.crashPoints,
      ...env,
    };
    this.client = new SalClient({ state: this.state });
    mkdirSync(this.state, { recursive: true, mode: 0o700 });
    writeFileSync(join(this.state, 'config.json'), JSON.stringify({ killGraceMs: 200, ...settings }));
  }

  /** An unused path in the test's directory. */
  path(prefix, suffix = '') {
    return join(this.directory, `${prefix}-${++this.#names}${suffix}`);
  }

  workspace(files = { 'a.txt': 'a\n' }) {
    return writeTree(this.path('source'), files);
  }

  /** Saves a value as a JSON file, or text as it is. */
  file(content, suffix = '.json') {
    const path = this.path('file', suffix);
    writeFileSync(path, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
    return path;
  }

  /** Runs the built command. A last argument that is an object gives execa options. */
  sal(...args) {
    const options = typeof args.at(-1) === 'object' ? args.pop() : {};
    const env = { ...this.env, ...options.env };
    const defaults = { cwd: this.directory, reject: false, extendEnv: false, stripFinalNewline: false };
    return execa(process.execPath, [salPath, ...args.map(String)], { ...defaults, ...options, env });
  }

  /** Runs it with `--json`, and returns the document with `exitCode` added. */
  async json(...args) {
    const { stdout, stderr, exitCode } = await this.sal('--json', ...args);
    expect(stdout, stderr).not.toBe('');
    return { ...JSON.parse(stdout), exitCode };
  }

  /** The same, for a command that must exit 0. */
  async ok(...args) {
    const { exitCode, ...document } = await this.json(...args);
    expect(exitCode, JSON.stringify(document)).toBe(0);
    return document;
  }

  /** Accepts a plan through the client, and returns its occurrence. */
  async submit(plan, cwd = this.workspace(), params = {}) {
    return (await this.client.mutate('jobs.submit', { cwd, plan, ...params })).occurrence;
  }

  /** Runs a plan until it stops, and returns `{occurrence, job, task}`. */
  async run(plan, cwd = this.workspace(), params = {}) {
    return this.wait((await this.submit(plan, cwd, params)).id);
  }

  /** An idle job. */
  async define(plan, cwd = this.workspace(), params = {}) {
    const { session } = await this.client.mutate('sessions.create', { cwd });
    const { task } = await this.client.mutate('tasks.create', { session_id: session.id, plan });
    return (await this.client.mutate('jobs.create', { task_id: task.id, revision: 1, ...params })).job;
  }

  wait(id) {
    return waitForOccurrence(this.client, id);
  }

  /** The first event, past or to come, that has this type and satisfies `matches`. */
  async event(type, matches = () => true) {
    for await (const event of followEvents(this.client, { after: 0 })) {
      if (event.type === type && matches(event)) {
        return event;
      }
    }
  }

  /** A run's output so far or, given a pattern, the match once its output has one. */
  async output(id, pattern, options = {}) {
    let text = '';
    for await (const item of readOccurrenceLog(this.client, id, { follow: pattern !== undefined, ...options })) {
      text += item.bytes ?? '';
      if (pattern?.test(text)) {
        return pattern.exec(text);
      }
    }
    expect(pattern, `The run stopped with this output:\n${text}`).toBeUndefined();
    return text;
  }

  /** A shell command that prints "waiting" and blocks until `open()`. */
  gate() {
    const path = this.path('gate');
    execFileSync('mkfifo', [path]);
    return { command: `echo waiting; cat ${shellQuote(path)}`, open: () => writeFile(path, '') };
  }

  /** A shell command that notes, outside any root, each time that it runs. */
  witness() {
    const path = this.path('witness');
    const lines = () => linesOf(path);
    return { command: `echo "$SAL_OCCURRENCE_ID" >> ${shellQuote(path)}`, path, lines, count: () => lines().length };
  }

  /** Has the daemon SIGKILL itself, once, at a `crashPoint` of this name. */
  crashAt(name) {
    writeFileSync(join(this.crashPoints, name), '');
  }

  async daemon() {
    return (await acrossRestarts(() => this.client.query('daemon.status', {}))).daemon;
  }

  /** Returns once a daemon other than the one with this pid answers. */
  async replacementOf(pid) {
    for (;;) {
      const daemon = await this.daemon();
      if (daemon.pid !== pid) {
        return daemon;
      }
      await this.client.query('events.read', { after: Number.MAX_SAFE_INTEGER, wait_ms: 1000 }).catch(() => {});
    }
  }

  /** SIGKILLs the daemon, and returns once the supervisor has replaced it. */
  async killDaemon() {
    const { pid } = await this.daemon();
    process.kill(pid, 'SIGKILL');
    return this.replacementOf(pid);
  }

  /** Stops the daemon at once, calls `meanwhile`, and starts it again. */
  async restart(meanwhile = () => {}) {
    await this.ok('daemon', 'stop', '--now');
    this.client.close();
    await meanwhile();
    await this.ok('daemon', 'start');
  }
}
