import { once } from 'node:events';
import { chmodSync, mkdirSync } from 'node:fs';
import { createServer, type Server } from 'node:net';
import { dirname } from 'node:path';
import { limits } from '../base/limits.js';
import { requirePrivateSocketDirectory, type StatePaths } from '../base/state-paths.js';
import { reportFailure } from '../core/report.js';
import { PinnedFile } from '../storage/pinned-file.js';
import { removeFile } from '../storage/removal.js';
import { Connection } from './connection.js';
import type { Dispatcher } from './dispatch.js';

/** The daemon's socket. Its user holds the state directory, so whatever else has the socket's name is dead. */
export class Listener {
  #server: Server | undefined;
  #file: PinnedFile | undefined;
  #isFailing = false;

  constructor(
    private readonly paths: StatePaths,
    private readonly dispatcher: Dispatcher,
  ) {}

  async listen(): Promise<void> {
    const { paths } = this;
    // Closing removes whatever has the name, so it comes first. Connections that are open stay so.
    this.#server?.close();
    this.#server = undefined;
    this.#file = undefined;
    mkdirSync(dirname(paths.socket), { recursive: true, mode: 0o700 });
    requirePrivateSocketDirectory(paths);
    removeFile(paths.socket);
    const server = createServer({ allowHalfOpen: true }, (socket) => new Connection(socket, this.dispatcher));
    server.maxConnections = limits.connections;
    const umask = process.umask(0o077);
    try {
      server.listen({ path: paths.socket, backlog: limits.connections });
    } finally {
      process.umask(umask);
    }
    await once(server, 'listening');
    this.#server = server.on('error', (error) => reportFailure('Accepting a connection', error));
    chmodSync(paths.socket, 0o600);
    this.#file = new PinnedFile(paths.socket);
  }

  /** Listens again if the socket's file has been removed or replaced. A failure that lasts is reported once. */
  async mend(): Promise<void> {
    if (this.#file?.stats) {
      return;
    }
    try {
      await this.listen();
      this.#isFailing = false;
      console.error(`${this.paths.socket} was removed or replaced, and the daemon listens there again.`);
    } catch (error) {
      if (!this.#isFailing) {
        reportFailure('Listening again', error);
      }
      this.#isFailing = true;
    }
  }

  /** A name that has passed to another file may be that of a new daemon's socket, and is left alone. */
  close(): void {
    if (this.#file?.stats) {
      this.#server?.close();
    }
  }
}
