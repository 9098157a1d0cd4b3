import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import { readText } from '../base/documents.js';
import { codeOf, messageOf } from '../base/errors.js';
import type { StorageSpec } from './open-storage.js';

/* The entry point of a plugin's process, whose working directory is the plugin's folder. */

export interface Described {
  /** The file that `plugin.json` lists. */
  file: string;
  /** Everything that is not a function. */
  manifest: Record<string, unknown>;
  methods: string[];
}

/** Calls a method once for each input, and answers with the list of results. */
export interface Invocation {
  kind: string;
  id: string;
  method: string;
  inputs: unknown[];
  context?: object;
  storage?: StorageSpec;
}

export type Request = { greet: true } | { load: string[] } | { invoke: Invocation };
export type Reply = { value?: unknown; error?: string; isHostFault?: boolean };

type Exported = Record<string, unknown>;

const implementations = new Map<string, Exported>();

async function exportsOf(file: string): Promise<Exported[]> {
  const path = resolve(file);
  const value = file.endsWith('.json') ? JSON.parse(readText(path)) : (await import(pathToFileURL(path).href)).default;
  const exported = [value].flat();
  if (exported.some((item) => typeof item !== 'object' || item === null)) {
    throw new Error('its default export is not an extension or a list of extensions');
  }
  return exported;
}

async function implementationOf(declared: Exported): Promise<Exported> {
  if (typeof declared.entry !== 'string') {
    return declared;
  }
  const candidates = await exportsOf(declared.entry);
  const found = candidates.find(
    ({ id = declared.id, kind = declared.kind }) => id === declared.id && kind === declared.kind,
  );
  if (!found) {
    throw new Error(`its entry ${declared.entry} does not export the ${declared.kind} ${declared.id}`);
  }
  return found;
}

async function load(files: string[]): Promise<Described[]> {
  const described: Described[] = [];
  for (const file of files) {
    try {
      for (const declared of await exportsOf(file)) {
        const implementation = await implementationOf(declared);
        implementations.set(`${declared.kind} ${declared.id}`, implementation);
        const methods = Object.keys(implementation).filter((key) => typeof implementation[key] === 'function');
        described.push({ file, manifest: declared, methods });
      }
    } catch (error) {
      throw new Error(`${file}: ${messageOf(error)}`);
    }
  }
  return described;
}

async function invoke({ kind, id, method, inputs, context, storage }: Invocation): Promise<unknown[]> {
  const implementation = implementations.get(`${kind} ${id}`);
  const code = implementation?.[method] as (input: unknown, context: object) => unknown;
  const opened = storage && (await import('./open-storage.js')).openStorage(storage);
  try {
    const results = [];
    for (const input of inputs) {
      results.push(await code.call(implementation, input, { ...context, ...opened?.access }));
    }
    return results;
  } finally {
    opened?.close();
  }
}

/** Taken away from plugins, so that a library which reports to its parent can't be mistaken for a reply. */
const send = process.send?.bind(process) as (reply: Reply) => void;
process.send = undefined;

function fail(error: unknown): void {
  const code = codeOf(error) || codeOf((error as Error | undefined)?.cause);
  send({ error: messageOf(error), isHostFault: /^(ENOSPC|EDQUOT|EIO|SQLITE_(FULL|IOERR|BUSY))/.test(code) });
}

process.on('message', async (request: Request) => {
  try {
    send({
      value: 'load' in request ? await load(request.load) : 'invoke' in request && (await invoke(request.invoke)),
    });
  } catch (error) {
    fail(error);
  }
});
const endGroup = () => process.kill(-process.pid, 'SIGKILL');
process.on('disconnect', endGroup);

// Code that hangs never hears the disconnection, so a second thread watches for the parent's death.
const watchdog = `setInterval(() => process.ppid === ${Number(process.argv[2])} || process.kill(-process.pid, 9), 500)`;
new Worker(watchdog, { eval: true }).on('error', endGroup);
