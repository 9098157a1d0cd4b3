import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, mkdtempSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { statePaths } from '../../../dist/base/state-paths.js';
import { acrossRestarts } from '../../../dist/client/follow.js';
import { SalClient } from '../../../dist/client/index.js';
import { startInBackground, stopDaemon } from '../../../dist/host/daemon-control.js';
import { removeTree } from '../../../dist/storage/durable.js';
import { devServer } from './dev-server.mjs';

const projectRoot = join(import.meta.dirname, '../../..');
const packages = join(import.meta.dirname, 'node_modules/@temporalio');
const startTries = 600;

export const hasSdk = existsSync(packages);

async function kill(child, signal = 'SIGKILL') {
  if (child && child.exitCode === null && child.signalCode === null) {
    child.kill(signal);
    await once(child, 'exit');
  }
  return child?.exitCode;
}

/** A real Temporal server and hosts on one machine, in a project that has sal-host and Temporal's packages side by side. */
export class Fleet {
  directory = realpathSync(mkdtempSync(join(tmpdir(), 'sal-fleet-')));
  /** The `--cwd` of every worker. */
  work = join(this.directory, 'work');
  installation = join(this.directory, 'node_modules/sal-host');
  hosts = [];
  #children = [];
  #server;

  /** `program` is Temporal's command. */
  async start(program = 'temporal') {
    for (const part of ['package.json', 'dist', 'migrations']) {
      cpSync(join(projectRoot, part), join(this.installation, part), { recursive: true });
    }
    symlinkSync(join(projectRoot, 'node_modules'), join(this.installation, 'node_modules'));
    symlinkSync(packages, join(this.directory, 'node_modules/@temporalio'));
    mkdirSync(this.work);
    writeFileSync(join(this.work, 'file.txt'), 'one file\n');
    this.server = { program, ...(await devServer(this.directory)) };
    const { Client, Connection } = createRequire(import.meta.url)('@temporalio/client');
    const channelArgs = { 'grpc.initial_reconnect_backoff_ms': 100, 'grpc.max_reconnect_backoff_ms': 500 };
    this.client = new Client({ connection: Connection.lazy({ address: this.server.address, channelArgs }) });
    await this.startServer();
  }

  async startServer() {
    const { program, args, env } = this.server;
    this.#server = this.spawn(program, args, env, 'ignore');
    for (let tries = 1; ; tries++) {
      try {
        // The last of its services to come up is the one that holds task queues.
        const request = { namespace: 'default', taskQueue: { name: 'probe' } };
        return await this.client.workflowService.describeTaskQueue(request);
      } catch (error) {
        if (tries === startTries || this.#server.exitCode !== null) {
          throw error;
        }
        await delay(100);
      }
    }
  }

  killServer() {
    return kill(this.#server);
  }

  /** A process that is killed with the fleet. It sees none of the caller's settings for Temporal. */
  spawn(program, args, env, stdio = 'pipe') {
    const options = { cwd: this.directory, env: { PATH: process.env.PATH, HOME: this.directory, ...env }, stdio };
    const child = spawn(program, args, options);
    this.#children.push(child);
    return child;
  }

  /** Starts a Node program, and returns it with the first line of JSON that it prints. */
  async startNode(args, env) {
    const child = this.spawn(process.execPath, args, env);
    let complaints = '';
    child.stderr.on('data', (text) => {
      complaints = (complaints + text).slice(-4000);
    });
    const closed = once(child, 'close');
    const ended = closed.then(() => Promise.reject(new Error(complaints)));
    const [line] = await Promise.race([once(child.stdout, 'data'), ended]);
    return { child, closed, ...JSON.parse(line) };
  }

  /** A host with no daemon or worker yet. */
  newHost(options) {
    const host = new FleetHost(this, join(this.directory, `host-${this.hosts.length}`), options);
    this.hosts.push(host);
    return host;
  }

  async addHost(options) {
    const host = this.newHost(options);
    await host.startWorker();
    return host;
  }

  hostNamed(id) {
    return this.hosts.find((host) => host.id === id);
  }

  /** Starts a `salRun` of one command. */
  run(command, { cwd = this.work, options = {}, ...start } = {}) {
    const args = [{ cwd, plan: { steps: [{ command }] } }, options];
    return this.client.workflow.start('salRun', { taskQueue: 'sal', workflowId: randomUUID(), args, ...start });
  }

  async stop() {
    await this.client?.connection.close();
    await Promise.all(this.#children.filter(({ pid }) => pid).map((child) => kill(child)));
    await Promise.all(this.hosts.map((host) => host.stopDaemon()));
    removeTree(this.directory);
  }
}

class FleetHost {
  #worker;

  constructor(fleet, state, { concurrency = 2, address = fleet.server.address, flags = [], env = {} } = {}) {
    Object.assign(this, { fleet, state, address, flags, env, client: new SalClient({ state }) });
    mkdirSync(state, { mode: 0o700 });
    writeFileSync(join(state, 'config.json'), JSON.stringify({ concurrency, killGraceMs: 200 }));
  }

  /** It starts the daemon too. Throws what a worker that gives up has said. */
  async startWorker() {
    const { fleet, state, address, flags, env } = this;
    const command = [join(fleet.installation, 'dist/cli/sal.cjs'), 'temporal', 'worker', '--json', '--state', state];
    const started = await fleet.startNode([...command, '--address', address, '--cwd', fleet.work, ...flags], env);
    if (started.error) {
      await started.closed;
      throw Object.assign(new Error(), started.error);
    }
    this.#worker = started.child;
    this.id = started.worker.host;
  }

  /** Returns its exit code. */
  killWorker(signal) {
    return kill(this.#worker, signal);
  }

  /** Its supervisor brings it back. */
  async killDaemon() {
    const { daemon } = await this.query('daemon.status', {});
    process.kill(daemon.pid, 'SIGKILL');
  }

  startDaemon() {
    return startInBackground(statePaths(this.state), { PATH: process.env.PATH, HOME: this.fleet.directory });
  }

  stopDaemon() {
    this.client.close();
    return stopDaemon(statePaths(this.state), { now: true });
  }

  query(name, params) {
    return acrossRestarts(() => this.client.query(name, params));
  }

  /** Every run in its ledger. */
  async runs() {
    const runs = [];
    for (let offset = 0; offset !== null; ) {
      const page = await this.query('occurrences.list', { offset, limit: 500 });
      runs.push(...page.items);
      offset = page.next_offset;
    }
    return runs;
  }
}
