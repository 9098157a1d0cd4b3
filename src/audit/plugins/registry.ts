import { join } from 'node:path';
import { messageOf, notFound, SalError } from '../../base/errors.js';
import * as z from '../../base/zod.js';
import { fileStamp } from '../../storage/file-stamp.js';
import { discoverPlugins, type Plugin } from './discover.js';
import { type FailureStatus, mendAndEnable, PluginFailure } from './failure.js';
import { type Loaded, type LoadedPlugin, loadPlugin } from './load-plugin.js';
import type { ExtensionKind } from './manifests.js';
import type { StorageSpec } from './open-storage.js';
import { pluginPlaces, storageFile } from './places.js';
import { unknownPreconditions } from './preconditions.js';
import { collisionOf, danglingReferenceOf } from './references.js';
import type { RunPlugins } from './run-plugins.js';
import { noteKinds, setSwitch } from './switches.js';

export interface RegistryOptions {
  state: string;
  /** A real path. */
  project: string;
  timeoutMs: number;
  /** Set in a command of a run. */
  run?: RunPlugins;
}

export interface Call<Result> {
  method: string;
  inputs: unknown[];
  context?: object;
  returns: z.ZodType<Result>;
}

/** Thrown by a call after its plugin has been disabled, so that the caller can go on without it. */
export class PluginDisabled extends SalError {
  static override [Symbol.hasInstance](value: unknown): boolean {
    return (value as SalError | undefined)?.details?.disabled_plugin !== undefined;
  }

  constructor({ id, reason }: Plugin) {
    super('invalid_input', `The plugin ${id} was disabled: ${reason}`, mendAndEnable(id), { disabled_plugin: id });
  }
}

const inputsAtOnce = 200;

/** The plugins of one project, and the extensions of those that are enabled. */
export class Registry {
  plugins: Plugin[] = [];
  #loaded: LoadedPlugin[] = [];
  readonly #stamps = new Map<string, string>();

  private constructor(readonly options: RegistryOptions) {
    this.#watch(pluginPlaces(options.state).switches);
  }

  /** `trial` is the folder of a plugin to load last, as if it were enabled. */
  static async open(options: RegistryOptions, trial?: string): Promise<Registry> {
    const registry = new Registry(options);
    registry.plugins = options.run
      ? (await import('./discover-in-run.js')).discoverInRun(options.run, options.project)
      : discoverPlugins(options.state, options.project);
    const others = registry.plugins.filter(({ status, directory }) => status === 'enabled' && directory !== trial);
    const tried = registry.plugins.filter(({ directory }) => directory === trial);
    const loading = [...others, ...tried].map((plugin) => registry.#load(plugin));
    for (const loaded of (await Promise.all(loading)).filter((each) => each !== undefined)) {
      const collision = collisionOf(loaded, registry.#loaded);
      if (collision) {
        Object.assign(loaded.plugin, { status: 'load-error', reason: collision });
      } else {
        registry.#loaded.push(loaded);
      }
    }
    registry.#dropDangling();
    return registry;
  }

  /** Whether a plugin has been switched or edited since this was opened. */
  get isStale(): boolean {
    return [...this.#stamps].some(([path, stamp]) => stampOf(path) !== stamp);
  }

  get warnings(): string[] {
    return this.all().flatMap(({ manifest }) =>
      unknownPreconditions(manifest).map(
        (condition) =>
          `The ${manifest.kind} ${manifest.id} has the unknown precondition "${condition}", which is skipped.`,
      ),
    );
  }

  all<Kind extends ExtensionKind>(kind?: Kind): Loaded<Kind>[] {
    const extensions = this.#loaded.flatMap((loaded) => loaded.extensions);
    return extensions.filter(({ manifest }) => kind === undefined || manifest.kind === kind) as Loaded<Kind>[];
  }

  get<Kind extends 'action' | 'audit' | 'rule'>(kind: Kind, id: string): Loaded<Kind> {
    const found = this.all(kind).find(({ manifest }) => manifest.id === id);
    if (!found) {
      const list = { action: '`sal actions list` and ', audit: '`sal audit list` and ', rule: '' }[kind];
      throw notFound(kind, id, `See ${list}\`sal plugins list\`.`);
    }
    return found;
  }

  /** Calls a method of an extension once for each input. */
  call<Result>(extension: Loaded, { method, inputs, context, returns }: Call<Result>): Promise<Result[]> {
    const { owner, manifest } = extension;
    // A detector sees one node and nothing else, so that its links depend on that node alone.
    const storage = manifest.kind === 'detector' ? undefined : this.storageOf(owner);
    const limit = { timeoutMs: this.options.timeoutMs };
    return this.guarded(extension, async () => {
      const results: Result[] = [];
      for (let start = 0; start < inputs.length; start += inputsAtOnce) {
        const some = inputs.slice(start, start + inputsAtOnce);
        const invocation = { kind: manifest.kind, id: manifest.id, method, inputs: some, context, storage };
        for (const answer of (await owner.shared.invoke(invocation, limit)) as unknown[]) {
          const checked = returns.safeParse(answer);
          if (!checked.success) {
            const problem = z.prettifyError(checked.error).replace(/\s+/g, ' ');
            throw new PluginFailure('runtime-error', `${method} returned a wrong value: ${problem}`);
          }
          results.push(checked.data);
        }
      }
      return results;
    });
  }

  storageOf({ plugin, migrations }: LoadedPlugin): StorageSpec | undefined {
    const storage = plugin.manifest?.storage;
    const file = storageFile(this.options.state, plugin.copiedFrom ?? this.options.project, plugin.id);
    if (storage?.mode === 'dedicated') {
      return { mode: 'dedicated', file, migrations, tables: storage.tables ?? [] };
    }
    return storage && { mode: 'kv', file };
  }

  /** Disables the extension's plugin if `work` throws a `PluginFailure`. */
  async guarded<T>({ owner, manifest }: Loaded, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof PluginFailure)) {
        throw error;
      }
      this.#disable(owner.plugin, error.status, `the ${manifest.kind} ${manifest.id} failed: ${error.message}`);
      this.#dropDangling();
      throw new PluginDisabled(owner.plugin);
    }
  }

  async #load(plugin: Plugin): Promise<LoadedPlugin | undefined> {
    const watch = (path: string) => plugin.origin !== 'builtin' && this.#watch(path);
    watch(join(plugin.directory, 'plugin.json'));
    try {
      Object.assign(plugin, { status: 'enabled', reason: null });
      const loaded = await loadPlugin(plugin, this.options.timeoutMs, watch);
      this.#setKinds(plugin, [...new Set(loaded.extensions.map(({ manifest }) => manifest.kind))]);
      return loaded;
    } catch (error) {
      if (!(error instanceof PluginFailure)) {
        throw error;
      }
      this.#disable(plugin, error.status, error.message);
      return undefined;
    }
  }

  /** A check that can't load the plugin knows from the saved kinds whether it has lost a rule. */
  #setKinds(plugin: Plugin, kinds: string[]): void {
    const isOutdated = plugin.origin !== 'builtin' && !plugin.copiedFrom && String(kinds) !== String(plugin.kinds);
    plugin.kinds = kinds;
    try {
      if (isOutdated) {
        noteKinds(this.options.state, plugin.directory, kinds);
      }
    } catch {
      // The plugin works all the same, and the next load tries again.
    }
  }

  #disable(plugin: Plugin, status: FailureStatus, reason: string): void {
    if (plugin.origin === 'builtin') {
      throw new SalError('internal', `The built-in plugin failed: ${reason}`);
    }
    Object.assign(plugin, { status, reason });
    this.#loaded = this.#loaded.filter((loaded) => loaded.plugin !== plugin);
    try {
      // A fault of a copy says nothing certain about the plugin itself.
      if (!plugin.copiedFrom) {
        setSwitch(this.options.state, plugin.directory, { status, reason, kinds: plugin.kinds });
      }
    } catch (error) {
      plugin.reason += ` (It will be tried again, because this could not be saved: ${messageOf(error)})`;
    }
  }

  /** Not saved, because what a reference finds differs between projects, and changes as others are enabled. */
  #dropDangling(): void {
    for (const loaded of this.#loaded) {
      const reason = danglingReferenceOf(loaded, this.#loaded);
      if (reason) {
        Object.assign(loaded.plugin, { status: 'invalid-manifest', reason });
        this.#loaded = this.#loaded.filter((other) => other !== loaded);
        this.#dropDangling();
        return;
      }
    }
  }

  #watch(path: string): void {
    this.#stamps.set(path, this.#stamps.get(path) ?? stampOf(path));
  }
}

function stampOf(path: string): string {
  try {
    return fileStamp(path);
  } catch (error) {
    return messageOf(error);
  }
}
