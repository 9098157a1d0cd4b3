import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { readText } from '../../base/documents.js';
import { messageOf } from '../../base/errors.js';
import type { StorageSpec } from './open-storage.js';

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

type Exported = Record<string, unknown>;

/** Looked up by name, because an instance of a class has them on its prototype. */
const methodNames = ['classify', 'detect', 'evaluate', 'run', 'accepts', 'report', 'render'];

/** A plugin's modules, imported into the present thread. */
export class Implementations {
  readonly #byKindAndId = new Map<string, Exported>();

  constructor(
    private readonly directory: string,
    private readonly files: string[],
  ) {}

  async describe(): Promise<Described[]> {
    const described: Described[] = [];
    for (const file of this.files) {
      try {
        for (const declared of await this.#exportsOf(file)) {
          const implementation = await this.#implementationOf(declared);
          this.#byKindAndId.set(`${declared.kind} ${declared.id}`, implementation);
          const methods = methodNames.filter((name) => typeof implementation[name] === 'function');
          described.push({ file, manifest: JSON.parse(JSON.stringify(declared)), methods });
        }
      } catch (error) {
        throw new Error(`${file}: ${messageOf(error)}`);
      }
    }
    return described;
  }

  /** After `describe`. */
  async invoke({ kind, id, method, inputs, context, storage }: Invocation): Promise<unknown[]> {
    const implementation = this.#byKindAndId.get(`${kind} ${id}`);
    const code = implementation?.[method] as (input: unknown, context: object) => unknown;
    const opened = storage && (await import('./open-storage.js')).storageOnDemand(storage);
    try {
      // A call without inputs is a trial of the migrations.
      if (inputs.length === 0) {
        opened?.open();
      }
      const results = [];
      for (const input of inputs) {
        results.push((await code.call(implementation, input, opened?.addTo({ ...context }) ?? { ...context })) ?? null);
      }
      return results;
    } finally {
      opened?.close();
    }
  }

  async #exportsOf(file: string): Promise<Exported[]> {
    const path = resolve(this.directory, file);
    const isData = file.endsWith('.json');
    const exported = [isData ? JSON.parse(readText(path)) : (await import(pathToFileURL(path).href)).default].flat();
    if (exported.some((item) => typeof item !== 'object' || item === null)) {
      throw new Error('its default export is not an extension or a list of extensions');
    }
    return exported;
  }

  async #implementationOf(declared: Exported): Promise<Exported> {
    if (typeof declared.entry !== 'string') {
      return declared;
    }
    const candidates = await this.#exportsOf(declared.entry);
    const found = candidates.find(
      ({ id = declared.id, kind = declared.kind }) => id === declared.id && kind === declared.kind,
    );
    if (!found) {
      throw new Error(`its entry ${declared.entry} does not export the ${declared.kind} ${declared.id}`);
    }
    return found;
  }
}
