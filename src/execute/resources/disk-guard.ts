import { statfsSync } from 'node:fs';
import { formatBytes } from '../../base/quantities.js';
import type { Core } from '../../core/core.js';
import { reportFailure } from '../../core/report.js';

/** An attempt, as the guard knows it. */
export interface Writer {
  /** The disk that it has taken in its roots. */
  written(signal: AbortSignal): Promise<number>;
  /** Suspends its processes, and returns the way to let them go on. */
  suspend(): Promise<() => void>;
  /** Ends it, and frees what it took. */
  stopForDisk(message: string): Promise<void>;
}

const mostFloorBytes = 256 * 1024 * 1024;
const bytesForInode = 4096;
/** The guard looks again before a writer of this speed could reach the floor. */
const fastestBytesPerMs = 2_000_000;
/** Everything waits for an inquiry, so a root that can't be measured in this time is passed over. */
const longestInquiryMs = 10_000;
const leastBlamedBytes = 1024 * 1024;

/**
 * Stops the attempt that is about to fill the state's disk. While it looks for that one, all attempts are suspended and
 * commits wait, so that neither meets the full disk. If no root explains the shortage, it stops nothing.
 */
export class DiskGuard {
  /** Each with the room that there was when it began. */
  readonly #writers = new Map<Writer, number>();
  #timer: NodeJS.Timeout | undefined;
  #inquiry: Promise<void> | undefined;
  /** After an inquiry that found nobody, the next waits until the room has halved. */
  #clearedAt = Number.POSITIVE_INFINITY;

  constructor(private readonly core: Core) {
    core.ledger.beforeCommit = () => this.check();
  }

  add(writer: Writer): void {
    const room = this.#room();
    this.#writers.set(writer, room.bytes);
    this.#timer ??= this.#lookAfter(room);
  }

  remove(writer: Writer): void {
    this.#writers.delete(writer);
  }

  /** Returns something to wait for only if the disk is nearly full. */
  check(): Promise<void> | undefined {
    if (this.#inquiry || this.#writers.size === 0) {
      return this.#inquiry;
    }
    const { bytes, floor } = this.#room();
    if (bytes >= floor) {
      this.#clearedAt = Number.POSITIVE_INFINITY;
    } else if (bytes < this.#clearedAt / 2) {
      this.#inquiry = this.#inquire()
        .catch((error) => reportFailure('Looking for what fills the disk', error))
        .then(() => {
          const room = this.#room();
          this.#clearedAt = room.bytes < room.floor ? room.bytes : Number.POSITIVE_INFINITY;
          this.#inquiry = undefined;
        });
    }
    return this.#inquiry;
  }

  async #inquire(): Promise<void> {
    const writers = [...this.#writers];
    const resumes = await Promise.all(writers.map(([writer]) => writer.suspend()));
    try {
      const signal = AbortSignal.timeout(longestInquiryMs);
      await this.core.files
        .run('dropAllSpares', {}, { signal })
        .catch((error) => reportFailure('Removing spares', error));
      const amounts = await Promise.all(writers.map(([writer]) => writer.written(signal).catch(() => 0)));
      const suspects = writers.map(([writer, roomBefore], index) => ({
        writer,
        roomBefore,
        written: amounts[index] ?? 0,
      }));
      for (const { writer, roomBefore, written } of suspects.sort((left, right) => right.written - left.written)) {
        const { bytes, floor } = this.#room();
        if (bytes < floor && written >= Math.max(leastBlamedBytes, bytes, (roomBefore - bytes) / 4)) {
          await writer.stopForDisk(`It was about to fill the disk, having written ${formatBytes(written)}.`);
        }
      }
    } finally {
      for (const resume of resumes) {
        resume();
      }
    }
  }

  #lookAfter({ bytes, floor }: { bytes: number; floor: number }): NodeJS.Timeout {
    const look = async () => {
      await this.check();
      this.#timer = this.#writers.size > 0 ? this.#lookAfter(this.#room()) : undefined;
    };
    return setTimeout(look, Math.min(Math.max((bytes - floor) / fastestBytesPerMs, 25), 1000)).unref();
  }

  /** Inodes count as a block each. A disk that can't be asked is for readiness to deal with. */
  #room(): { bytes: number; floor: number } {
    try {
      const { bavail, bsize, blocks, files, ffree } = statfsSync(this.core.paths.state);
      const orInodes = (bytes: number, inodes: number) => (files > 0 ? Math.min(bytes, inodes * bytesForInode) : bytes);
      return {
        bytes: orInodes(bavail * bsize, ffree),
        floor: Math.min(mostFloorBytes, orInodes(blocks * bsize, files) / 16),
      };
    } catch {
      return { bytes: 0, floor: 0 };
    }
  }
}
