import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { codeOf, type ErrorRecord, messageOf, notFound, SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import * as z from '../base/zod.js';
import { identityOf } from '../executors/process-table.js';
import type { MutationName, Params } from '../protocol/methods.js';
import { makeDirectory, syncPath, writeDurably } from '../storage/durable.js';
import { removeFile } from '../storage/removal.js';
import type { Remote } from './ssh.js';

const formatVersion = 1;
const mostEntries = 1000;
const entryName = /^out_\w+\.json$/;

const storedEntry = z.object({
  version: z.literal(formatVersion),
  id: z.string(),
  label: z.string(),
  /** Null for the daemon of the state directory that holds the outbox. */
  remote: z.object({ host: z.string(), bin: z.string(), state: z.string().nullable() }).nullable(),
  /** The session whose controller must deliver it. */
  session_id: z.string().nullable(),
  method: z.string(),
  /** With the request id and the ledger's epoch, and never with credentials. */
  params: z.record(z.string(), z.unknown()),
  /** The process that wrote it, which alone delivers it for as long as it lives. */
  writer: z.object({ pid: z.int(), identity: z.string().nullable() }),
  state: z.enum(['pending', 'rejected']),
  error: z.object({ code: z.string(), message: z.string(), hint: z.string().nullable() }).nullable(),
  created_at: z.number(),
});

export type OutboxEntry = z.output<typeof storedEntry>;

export interface Action<Name extends MutationName = MutationName> {
  /** What a person would call it. */
  label: string;
  method: Name;
  params: Params<Name>;
  session_id?: string | null;
}

/** The actions of this machine's interactive clients that no daemon has confirmed: one private file each. */
export class Outbox {
  readonly directory: string;

  constructor(state: string) {
    this.directory = join(state, 'outbox');
  }

  /** Returns once the action would survive a power cut. */
  add(action: Action, epoch: string, remote: Remote | null): OutboxEntry {
    if (this.#ids().length >= mostEntries) {
      const hint = 'Review them with `sal outbox list`, and drop those that are not needed.';
      throw new SalError('limit', `The outbox holds ${mostEntries} actions already.`, hint);
    }
    const { controller, takeover, request_id = randomUUID(), ...input } = action.params;
    const entry: OutboxEntry = {
      version: formatVersion,
      id: newId('out'),
      label: action.label,
      remote,
      session_id: action.session_id ?? null,
      method: action.method,
      params: JSON.parse(JSON.stringify({ ...input, request_id, epoch })),
      writer: { pid: process.pid, identity: identityOf(process.pid) },
      state: 'pending',
      error: null,
      created_at: Date.now(),
    };
    try {
      makeDirectory(this.directory);
      this.#write(entry);
    } catch (error) {
      if (this.has(entry.id)) {
        this.forget(entry.id);
      }
      throw new SalError('not_ready', `Nothing was sent, because the outbox can't be written: ${messageOf(error)}.`);
    }
    return entry;
  }

  /** The entries, oldest first, and a warning for each file that is not one. */
  list(): { entries: OutboxEntry[]; warnings: string[] } {
    const entries: OutboxEntry[] = [];
    const warnings: string[] = [];
    for (const id of this.#ids()) {
      try {
        entries.push(this.get(id));
      } catch (error) {
        if (codeOf(error) !== 'not_found') {
          warnings.push(messageOf(error));
        }
      }
    }
    return { entries: entries.sort((a, b) => a.created_at - b.created_at), warnings };
  }

  get(id: string): OutboxEntry {
    this.#require(id);
    try {
      return storedEntry.parse(JSON.parse(readFileSync(this.#path(id), 'utf8')));
    } catch {
      this.#require(id);
      const message = `The outbox entry ${id} is damaged, or was written by a newer sal.`;
      throw new SalError('damaged', message, `It is never sent. \`sal outbox drop ${id}\` removes it.`);
    }
  }

  has(id: string): boolean {
    return entryName.test(`${id}.json`) && existsSync(this.#path(id));
  }

  /** Keeps an entry for review, unless it was dropped meanwhile. */
  reject(entry: OutboxEntry, { code, message, hint }: ErrorRecord): void {
    if (this.has(entry.id)) {
      this.#write({ ...entry, state: 'rejected', error: { code, message, hint } });
    }
  }

  /** The removal is flushed, so that a power cut can't bring back an action that someone withdrew. */
  drop(id: string): void {
    this.#require(id);
    this.forget(id);
    syncPath(this.directory);
  }

  /** For a delivered entry. If a power cut brings it back, it only fetches its saved reply. */
  forget(id: string): void {
    removeFile(this.#path(id));
  }

  #require(id: string): void {
    if (!this.has(id)) {
      throw notFound('outbox entry', id, 'See `sal outbox list`.');
    }
  }

  #ids(): string[] {
    const names = statSync(this.directory, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(this.directory) : [];
    return names.filter((name) => entryName.test(name)).map((name) => basename(name, '.json'));
  }

  #path(id: string): string {
    return join(this.directory, `${id}.json`);
  }

  #write(entry: OutboxEntry): void {
    writeDurably(this.#path(entry.id), `${JSON.stringify(entry)}\n`);
  }
}
