import { join } from 'node:path';
import { homeOf } from '../plugins/builtin/layout.js';
import type { Surroundings } from './surroundings.js';

interface Manifest {
  name?: unknown;
  source?: unknown;
  plugins?: unknown;
}

/** Names the Claude Code plugin that a node belongs to. */
export class Namespaces {
  readonly #byHome = new Map<string, string | null>();

  constructor(private readonly surroundings: Surroundings) {}

  of(path: string): string | null {
    const home = homeOf(path);
    if (!this.#byHome.has(home)) {
      this.#byHome.set(home, /(^|\/)\.claude$/.test(home) ? null : this.#nameOf(home));
    }
    // The top of a plugin's repository also holds notes for those who work on it.
    return home === '' && !/^((agents|commands|skills|hooks)\/|SKILL\.md$)/i.test(path)
      ? null
      : (this.#byHome.get(home) ?? null);
  }

  /** By its manifest, or else the marketplace's one entry for it, or else its folder under `plugins`. */
  #nameOf(home: string): string | null {
    const { plugins } = this.#read('.claude-plugin/marketplace.json');
    const entries = (Array.isArray(plugins) ? plugins : []).filter(
      (entry: Manifest | null) => typeof entry?.source === 'string' && join(entry.source, './') === join(home, './'),
    );
    const names = [
      this.#read(join(home, '.claude-plugin/plugin.json')).name,
      entries.length === 1 && entries[0].name,
      /(?:^|\/)[\w-]*plugins\/([^/]+)$/.exec(home)?.[1],
    ];
    return names.find((name) => typeof name === 'string' && name !== '') ?? null;
  }

  /** A manifest that is missing or broken names nothing. */
  #read(path: string): Manifest {
    try {
      return JSON.parse((this.surroundings.ask('text', path) ?? '').replace(/^\uFEFF/, '')) ?? {};
    } catch {
      return {};
    }
  }
}
