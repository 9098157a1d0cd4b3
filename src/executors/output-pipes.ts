import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, openSync } from 'node:fs';
import { connect, createServer, Socket } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { newId } from '../base/ids.js';
import { isMac } from '../base/platform.js';
import { providePrivateDirectory } from '../base/state-paths.js';

export interface OutputPipe {
  /** Where another process can open it, if it is a FIFO. */
  path?: string;
  reader: Socket;
  /** For the child. */
  writer: number | Socket;
  /** Call it once the child has the writer. */
  closeWriter(): void;
}

const madeAtOnce = 8;

/**
 * Real pipes for commands' output. What Node gives a child is a socket, on which Linux refuses `> /dev/stderr`;
 * and one pipe for both streams keeps their order. Node can't make a pipe, so these are FIFOs, used again and again.
 */
export class OutputPipes {
  readonly #free: string[] = [];
  #making: Promise<void> | undefined;

  constructor(private readonly directory: string) {}

  /** Undefined when none can be made. */
  async open(): Promise<OutputPipe | undefined> {
    if (isMac) {
      return socketPair().catch(() => undefined);
    }
    try {
      let path = this.#free.pop();
      for (; path === undefined; path = this.#free.pop()) {
        await this.prepare();
      }
      return this.#connect(path);
    } catch {
      return undefined;
    }
  }

  async prepare(): Promise<void> {
    if (isMac) {
      return;
    }
    this.#making ??= this.#make().finally(() => {
      this.#making = undefined;
    });
    return this.#making;
  }

  async #make(): Promise<void> {
    const paths = Array.from({ length: madeAtOnce }, () => join(this.directory, newId('pipe')));
    // Not with execa, because every daemon does this as it starts, and would hold that package for good.
    await promisify(execFile)('mkfifo', ['-m', '600', ...paths], {
      env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    });
    this.#free.push(...paths);
  }

  #connect(path: string): OutputPipe {
    const readEnd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const writer = openSync(path, constants.O_WRONLY);
      const reader = new Socket({ fd: readEnd, readable: true, writable: false });
      // The end of the stream proves that no writer is left, so the next command can't get this one's output.
      reader.once('end', () => reader.once('close', () => this.#free.push(path)));
      return { path, reader, writer, closeWriter: () => closeSync(writer) };
    } catch (error) {
      closeSync(readEnd);
      throw error;
    }
  }
}

/** One socket for both streams. macOS opens /dev/stderr on a socket, and its kqueue never reports the end of a FIFO. */
async function socketPair(): Promise<OutputPipe> {
  const path = join(providePrivateDirectory(), newId('pipe'));
  const server = createServer();
  try {
    await once(server.listen(path), 'listening');
    const writer = connect(path);
    const [[reader]] = await Promise.all([once(server, 'connection'), once(writer, 'connect')]);
    return { reader, writer, closeWriter: () => writer.destroy() };
  } finally {
    server.close();
  }
}
