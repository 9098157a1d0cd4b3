import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, readFileSync, readlinkSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { SalError } from '../../dist/base/errors.js';
import { SalClient } from '../../dist/client/index.js';
import { identityOf, isAlive } from '../../dist/executors/process-table.js';
import { scratchDirectory } from '../support/files.ts';
import { createHost, salPath } from '../support/host.ts';
import { needs } from '../support/needs.ts';
import { cutPowerUnder } from './frozen.mjs';
import { env, LoopDisk } from './loop-disk.mjs';

/** A small filesystem in a mount namespace of its own, which goes when the test ends. */
async function createDisk(context, { megabytes = 48, inodes = 4096, filesystem = 'ext4' } = {}) {
  needs(context, 'linux', 'root', 'unshare', 'nsenter', `mkfs.${filesystem}`, 'xfs_io');
  const directory = scratchDirectory();
  const holder = spawn('unshare', ['-m', '--propagation', 'private', 'sh', '-c', 'echo; exec cat'], { env });
  onTestFinished(() => void holder.stdin.end());
  await once(holder.stdout, 'data');
  expect(readlinkSync(`/proc/${holder.pid}/ns/mnt`)).not.toBe(readlinkSync('/proc/self/ns/mnt'));
  return new LoopDisk(directory, holder.pid, megabytes, inodes, filesystem);
}

/** A running test host whose state directory is on such a disk. It has `disk`, and `powerCycle()`. */
export async function startHostOnDisk(context, { megabytes, inodes, filesystem, ...options } = {}) {
  const disk = await createDisk(context, { megabytes, inodes, filesystem });
  const host = createHost({ ...options, state: join(disk.path, 'state') });
  mkdirSync(disk.reach(host.state), { mode: 0o700 });
  copyFileSync(join(host.state, 'config.json'), disk.reach(join(host.state, 'config.json')));
  disk.run('sync', '-f', disk.path);
  host.client = new SalClient({ open: () => openSocket(disk.reach(join(host.state, 'sal.sock'))) });
  await startInside(host, disk);
  return Object.assign(host, { disk, powerCycle: () => powerCycle(host, disk) });
}

/** A running test host that can reach such a disk, as `disk`, and keeps its state elsewhere. */
export async function startHostBesideDisk(context) {
  const disk = await createDisk(context);
  const host = createHost();
  await startInside(host, disk);
  return Object.assign(host, { disk });
}

async function startInside(host, disk) {
  host.sal = (...args) => {
    const given = typeof args.at(-1) === 'object' ? args.pop() : {};
    const command = disk.inside('env', '-C', given.cwd ?? host.directory, process.execPath, salPath, ...args);
    const defaults = { reject: false, extendEnv: false, stripFinalNewline: false };
    return execa('nsenter', command, { ...defaults, ...given, env: { ...host.env, ...given.env } });
  };
  await host.ok('daemon', 'start');
}

/** Cuts the power under a host, and starts it again on what had reached the disk. */
async function powerCycle(host, disk) {
  const { supervisor, daemon_pid } = JSON.parse(readFileSync(disk.reach(join(host.state, 'supervisor.json')), 'utf8'));
  const processes = [supervisor, { pid: daemon_pid, identity: identityOf(daemon_pid) }];
  const pids = processes.filter((known) => known.pid && isAlive(known)).map(({ pid }) => pid);
  await cutPowerUnder(disk, pids);
  host.client.close();
  disk.repair();
  await host.ok('daemon', 'start');
}

async function openSocket(path) {
  const socket = connect(path);
  await once(socket, 'connect').catch((error) => {
    throw new SalError('unreachable', error.message);
  });
  return socket;
}
