import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';

export const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
const mountOptions = {
  /** Without the last two, ext4 would flush by itself and hide a missing fsync. */
  ext4: 'loop,errors=remount-ro,commit=300,noauto_da_alloc',
  /** A repaired copy is mounted while its original may still be open. */
  xfs: 'loop,nouuid',
};

/** A small ext4 filesystem, or an XFS of at least 300 MiB that can clone, on a loop device, in the mount namespace of the process `holder`, and its faults. */
export class LoopDisk {
  #holder;
  #image;
  #images = 0;
  #filesystem;
  /** What the medium held when it failed. */
  #survivor;

  constructor(directory, holder, megabytes, inodes, filesystem = 'ext4') {
    this.directory = directory;
    this.path = join(directory, 'mnt');
    this.#holder = holder;
    this.#filesystem = filesystem;
    this.#image = this.#newImage();
    mkdirSync(this.path);
    if (filesystem === 'xfs') {
      this.run('mkfs.xfs', '-q', '-m', 'reflink=1', '-d', `file,name=${this.#image},size=${megabytes}m`);
    } else {
      const layout = ['-b', '4096', '-m', '0', '-N', inodes, '-E', 'lazy_itable_init=0,lazy_journal_init=0'];
      this.run('mkfs.ext4', '-q', ...layout, this.#image, `${megabytes}M`);
    }
    this.run('mount', '-o', mountOptions[filesystem], this.#image, this.path);
    this.run('mkdir', join(this.path, 'ballast'));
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
    this.#inBallast('find . -type f -delete; sync -f .');
  }

  /** From now on the device fails: writes still reach the page cache, and fsync gives EIO. Call it between writes. */
  failDevice() {
    const device = this.#ownDevice();
    this.#keepSurvivor();
    // A write-back between these two steps grows the image again, and leaves a device that works and reads as zeros.
    do {
      truncateSync(this.#image, 0);
      this.run('losetup', '-c', device);
    } while (this.run('blockdev', '--getsize64', device) !== '0');
  }

  /** Has the filesystem give up as it does after an error: every write is refused. */
  abort() {
    this.#ownDevice();
    this.run('mount', '-o', 'remount,abort', this.path);
  }

  /** Whatever was not synced is lost. Torn sectors are not simulated. While anything is syncing, use `cutPowerUnder`. */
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
    // XFS replays its log as it is mounted.
    if (this.#filesystem === 'ext4') {
      this.run('sh', '-c', 'e2fsck -fp "$1" || [ $? = 1 ]', 'sh', this.#image);
    }
    this.run('mount', '-o', mountOptions[this.#filesystem], this.#image, this.path);
  }

  #inBallast(script) {
    this.#ownDevice();
    this.run('sh', '-c', `cd "$1" || exit 1; ${script}`, 'sh', join(this.path, 'ballast'));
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
    assert.match(device, /^\/dev\/loop\d+$/);
    assert.equal(this.run('losetup', '-n', '-O', 'BACK-FILE', device), this.#image);
    assert.notEqual(statSync(this.reach(this.path)).dev, statSync(this.directory).dev);
    return device;
  }
}
