import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, readFileSync, readlinkSync, rmSync, statSync, truncateSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { execa } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { SalError } from '../../dist/base/errors.js';
import { SalClient } from '../../dist/client/index.js';
import { identityOf, isAlive } from '../../dist/executors/process-table.js';
import { scratchDirectory } from '../support/files.ts';
import { createHost, salPath } from '../support/host.ts';
import { needs } from '../support/needs.ts';

const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
/** Without the last two, ext4 would flush by itself and hide a missing fsync. */
const mountOptions = 'loop,errors=remount-ro,commit=300,noauto_da_alloc';

/** A small ext4 filesystem in a mount namespace of its own, which goes when the test ends. */
export async function createDisk(context, { megabytes = 48, inodes = 4096 } = {}) {
  needs(context, 'linux', 'root', 'unshare', 'nsenter', 'mkfs.ext4', 'xfs_io');
  const directory = scratchDirectory();
  const holder = spawn('unshare', ['-m', '--propagation', 'private', 'sh', '-c', 'echo; exec cat'], { env });
  onTestFinished(() => void holder.stdin.end());
  await once(holder.stdout, 'data');
  expect(readlinkSync(`/proc/${holder.pid}/ns/mnt`)).not.toBe(readlinkSync('/proc/self/ns/mnt'));
  return new Disk(directory, holder.pid, megabytes, inodes);
}

/** A running test host whose state directory is on such a disk. It has `disk`, and `powerCycle()`. */
export async function startHostOnDisk(context, { megabytes = 48, inodes = 4096, ...options } = {}) {
  const disk = await createDisk(context, { megabytes, inodes });
  const host = createHost({ ...options, state: join(disk.path, 'state') });
  mkdirSync(disk.reach(host.state), { mode: 0o700 });
  copyFileSync(join(host.state, 'config.json'), disk.reach(join(host.state, 'config.json')));
  disk.run('sync', '-f', disk.path);
  host.client = new SalClient({ open: () => openSocket(disk.reach(join(host.state, 'sal.sock'))) });
  host.sal = (...args) => {
    const given = typeof args.at(-1) === 'object' ? args.pop() : {};
    const command = disk.inside('env', '-C', given.cwd ?? host.directory, process.execPath, salPath, ...args);
    const defaults = { reject: false, extendEnv: false, stripFinalNewline: false };
    return execa('nsenter', command, { ...defaults, ...given, env: { ...host.env, ...given.env } });
  };
  await host.ok('daemon', 'start');
  return Object.assign(host, { disk, powerCycle: () => powerCycle(host, disk) });
}

/** Cuts the power under a host, and starts it again on what had reached the disk. */
async function powerCycle(host, disk) {
  const { supervisor, daemon_pid } = JSON.parse(readFileSync(disk.reach(join(host.state, 'supervisor.json')), 'utf8'));
  const processes = [supervisor, { pid: daemon_pid, identity: identityOf(daemon_pid) }];
  disk.cutPower();
  for (const { pid } of processes.filter((known) => known.pid && isAlive(known))) {
    process.kill(pid, 'SIGKILL');
  }
  while (processes.some((known) => known.pid && isAlive(known))) {
    await delay(10);
  }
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

class Disk {
  #holder;
  #image;
  #images = 0;
  /** What the medium held when it failed. */
  #survivor;

  constructor(directory, holder, megabytes, inodes) {
    this.directory = directory;
    this.path = join(directory, 'mnt');
    this.#holder = holder;
    this.#image = this.#newImage();
    mkdirSync(this.path);
    const layout = ['-b', '4096', '-m', '0', '-N', inodes, '-E', 'lazy_itable_init=0,lazy_journal_init=0'];
    this.run('mkfs.ext4', '-q', ...layout, this.#image, `${megabytes}M`);
    this.run('mount', '-o', mountOptions, this.#image, this.path);
  }

  /** The name by which the test's own process, outside the namespace, reaches a path. */
  reach(path) {
    return `/proc/${this.#holder}/root${path}`;
  }

  /** The arguments of `nsenter` for a command. */
  inside(...argv) {
    return ['-t', this.#holder, '-m', '--', ...argv].map(String);
  }

  run(...argv) {
    return execFileSync('nsenter', this.inside(...argv), { env, encoding: 'utf8', stdio: 'pipe' }).trim();
  }

  /** Takes every free block. It takes a few rounds, because ext4 gives back what it set aside for delayed writes. */
  fill() {
    this.#inBallast('for size in 1M 4k 4k; do dd if=/dev/zero bs=$size >> blocks 2>/dev/null; sync -f .; done');
  }

  /** Takes every free inode. */
  exhaustInodes() {
    this.#inBallast('n=0; while true > "$$-$n"; do n=$((n + 1)); done 2>/dev/null');
  }

  /** Undoes `fill` and `exhaustInodes`. */
  free() {
    rmSync(this.reach(join(this.path, 'ballast')), { recursive: true });
    this.run('sync', '-f', this.path);
  }

  /** From now on the device fails: writes still reach the page cache, and fsync gives EIO. Call it between writes. */
  failDevice() {
    const device = this.#ownDevice();
    this.#keepSurvivor();
    truncateSync(this.#image, 0);
    this.run('losetup', '-c', device);
  }

  /** Has the filesystem give up as it does after an error: every write is refused. */
  abort() {
    this.#ownDevice();
    this.run('mount', '-o', 'remount,abort', this.path);
  }

  /** Whatever was not synced is lost. Torn sectors are not simulated. */
  cutPower() {
    this.#ownDevice();
    this.run('xfs_io', '-x', '-c', 'shutdown', this.path);
  }

  /** Checks and mounts what the medium held. A process that still has the old mount open stays on that. */
  repair() {
    if (!this.#survivor) {
      this.#keepSurvivor();
    }
    this.run('umount', '--lazy', this.path);
    rmSync(this.#image);
    this.#image = this.#survivor;
    this.#survivor = undefined;
    this.run('sh', '-c', 'e2fsck -fp "$1" || [ $? = 1 ]', 'sh', this.#image);
    this.run('mount', '-o', mountOptions, this.#image, this.path);
  }

  #inBallast(script) {
    this.#ownDevice();
    this.run('sh', '-c', `mkdir -p "$1" && cd "$1" || exit 1; ${script}`, 'sh', join(this.path, 'ballast'));
  }

  #keepSurvivor() {
    this.#survivor = this.#newImage();
    this.run('cp', '--sparse=always', this.#image, this.#survivor);
  }

  #newImage() {
    return join(this.directory, `image-${++this.#images}`);
  }

  /** Comes before every fault: the path is a mount of a loop device, and that device is this test's image. */
  #ownDevice() {
    const device = this.run('findmnt', '-n', '-o', 'SOURCE', '--mountpoint', this.path);
    expect(device).toMatch(/^\/dev\/loop\d+$/);
    expect(this.run('losetup', '-n', '-O', 'BACK-FILE', device)).toBe(this.#image);
    expect(statSync(this.reach(this.path)).dev).not.toBe(statSync(this.directory).dev);
    return device;
  }
}
