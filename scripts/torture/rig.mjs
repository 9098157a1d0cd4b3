import { mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { acrossRestarts } from '../../dist/client/follow.js';
import { SalClient } from '../../dist/client/index.js';
import { setSetting } from '../../dist/core/settings/edit-settings.js';
import { listProcesses } from '../../dist/executors/process-table.js';
import { removeTree } from '../../dist/storage/durable.js';
import { cutPowerUnder, signal, untilGone, whileFrozen } from '../../test/rigs/frozen.mjs';
import { LoopDisk } from '../../test/rigs/loop-disk.mjs';
import { projectRoot, sabotagedBuild } from './sabotage.mjs';
import { hold } from './violation.mjs';
import { Witness } from './witness.mjs';

export const logCapBytes = 16_384;

/** A real supervised daemon, with its state on a small disk of its own and the witness on another filesystem. */
export class Rig {
  /** Commands of the campaign that are running, and may be using the disk. */
  commands = new Set();
  /** Runs of earlier rounds on this disk, with the outcomes that were seen. */
  history = [];

  static async create(options) {
    const rig = new Rig(options);
    await rig.start();
    for (const project of [rig.project, rig.drainedProject]) {
      await rig.sal('graph', 'scan', '--cwd', project);
    }
    return rig;
  }

  constructor({ sabotage, filesystem }) {
    this.directory = realpathSync(mkdtempSync(join(tmpdir(), 'sal-torture-')));
    this.filesystem = filesystem;
    this.build = sabotage ? sabotagedBuild(sabotage, join(this.directory, 'build')) : projectRoot;
    this.disk = new LoopDisk(this.directory, process.pid, filesystem === 'xfs' ? 300 : 96, 8192, filesystem);
    this.witness = new Witness(join(this.directory, 'witness'));
    this.entryWitness = new Witness(join(this.directory, 'entry-witness'));
    this.notified = join(this.directory, 'notified');
    this.sourceOnDisk = join(this.disk.path, 'source');
    this.state = join(this.disk.path, 'state');
    this.project = join(this.directory, 'project');
    this.drainedProject = join(this.directory, 'drained');
    const agent = [process.execPath, join(import.meta.dirname, 'agent.mjs')];
    this.client = new SalClient({ state: this.state });
    const settings = {
      concurrency: 6,
      killGraceMs: 50,
      logs: { maxBytes: logCapBytes },
      executors: { drifting: { env: { ROUND: 'none' } }, box: { engine: 'bubblewrap', writable: [this.witness.path] } },
      notify: { command: `cat >> '${this.notified}'`, results: false, retryMs: 50 },
      agents: {
        agent: { command: agent, quotaDelayMs: 50 },
        summarizer: { command: [...agent, this.entryWitness.path] },
      },
      connectors: this.witness.connectors,
    };
    mkdirSync(this.state, { mode: 0o700 });
    writeFileSync(this.notified, '');
    writeNotes(this.project, 'note');
    writeNotes(this.drainedProject, 'one', 'two', 'three');
    writeFileSync(join(this.state, 'config.json'), JSON.stringify(settings));
    this.disk.run('sync', '-f', this.state);
  }

  async sal(...args) {
    const launcher = join(this.build, 'dist/cli/sal.cjs');
    const command = execa(process.execPath, [launcher, ...args, '--state', this.state, '--json'], { cwd: '/' });
    this.commands.add(command.pid);
    try {
      return JSON.parse((await command).stdout);
    } finally {
      this.commands.delete(command.pid);
    }
  }

  set(keys, value) {
    setSetting(join(this.state, 'config.json'), keys, value);
  }

  async start() {
    await this.sal('daemon', 'start').catch(({ stdout, message }) => {
      hold(1, false, `the daemon does not start on sound storage: ${stdout || message}`);
    });
    return this.status();
  }

  async status() {
    this.daemon = (await acrossRestarts(() => this.client.query('daemon.status', {}))).daemon;
    return this.daemon;
  }

  async kill(...pids) {
    signal(pids, 'SIGKILL');
    await untilGone(pids);
  }

  /** Ends all that syncs, together with the disk's power. */
  cutPower() {
    const { pid, supervisor_pid } = this.daemon;
    // A frozen daemon can start no further backup.
    return whileFrozen([pid], async () =>
      cutPowerUnder(this.disk, [pid, supervisor_pid, ...this.commands, ...(await this.backingUp())]),
    );
  }

  /** Calls `change` while nothing that syncs is running. */
  whileFrozen(change) {
    const { pid, supervisor_pid } = this.daemon;
    // A frozen daemon can start no further backup.
    return whileFrozen([pid, supervisor_pid, ...this.commands], async () =>
      whileFrozen(await this.backingUp(), change),
    );
  }

  /** The processes that are taking a scheduled backup. */
  async backingUp() {
    const hooks = (await listProcesses(`SAL_STATE=${this.state}`)).filter(({ isMarked }) => isMarked);
    const commands = await Promise.all(
      hooks.map(({ pid }) => readFile(`/proc/${pid}/cmdline`, 'utf8').catch(() => '')),
    );
    return hooks.filter((_, index) => commands[index].includes('scheduled-main.js')).map(({ pid }) => pid);
  }

  logTail() {
    try {
      return readFileSync(join(this.state, 'host.log'), 'utf8').slice(-2000);
    } catch (error) {
      return error.message;
    }
  }

  async remove() {
    this.client.close();
    await this.sal('daemon', 'stop', '--now');
    this.disk.run('umount', '--lazy', this.disk.path);
    removeTree(this.directory);
  }
}

function writeNotes(project, ...names) {
  mkdirSync(join(project, '.claude/agents'), { recursive: true });
  for (const name of names) {
    writeFileSync(join(project, `.claude/agents/${name}.md`), `# ${name}\n`);
  }
}
