import { lstatSync, mkdirSync } from 'node:fs';
import { SalError } from '../base/errors.js';
import type { StatePaths } from '../base/state-paths.js';
import { removeTree } from '../storage/removal.js';
import type { Artifact } from './artifacts.js';
import { Captured } from './captured.js';
import type { FileContext } from './context.js';
import { byPath, type Change, changesBetween, type Entry, indexByPath } from './entries.js';
import { ancestorsOf, isWithin } from './file-names.js';
import { plainName } from './relocation/plain-name.js';
import { Relocation } from './relocation/relocation.js';
import type { ScannedEntry } from './scan.js';
import { requireSpace } from './size-budget.js';
import { TreeWriter } from './tree-writer.js';
import { unpackEntry } from './unpack.js';

/** What a root holds at one path in place of its capture: a cache, or what a schedule's last success left there. */
export interface Layer {
  path: string;
  artifact: string;
  /** The root that made it, if any of its files names that root. */
  madeIn: string | null;
}

/** A layer reads like a capture of the root that made it, in which every file is generated. */
class OpenLayer {
  readonly captured: Captured;

  constructor(
    paths: StatePaths,
    readonly layer: Layer,
  ) {
    const source = layer.madeIn ?? '/';
    const aliases = [plainName(paths, source)];
    this.captured = new Captured(paths, { artifact: layer.artifact, source, aliases, exclude: ['*'] });
  }

  readonly covers = ({ path }: { path: string }): boolean => isWithin(this.layer.path, path);

  relocation(root: string): Relocation | undefined {
    return this.layer.madeIn === null ? undefined : new Relocation(this.captured, root);
  }
}

/** A capture with its layers. */
export class Layered {
  /** In path order. */
  readonly entries: Entry[];
  readonly #layers: OpenLayer[];

  constructor(
    private readonly captured: Captured,
    layers: Layer[] = [],
  ) {
    this.#layers = layers.map((layer) => new OpenLayer(captured.paths, layer));
    this.entries = layers.length > 0 ? this.#merge() : captured.entries;
  }

  artifactOf(entry: Entry): Artifact {
    return (this.#layerOf(entry) ?? { captured: this.captured }).captured.artifact;
  }

  /** Points the generated files of a fresh copy at `root`. Returns their new hashes, by path. */
  relocate(directory: string, root: string, isChosen = (_entry: Entry) => true): Map<string, string> {
    const ofCapture = new Relocation(this.captured, root).apply(
      directory,
      (entry) => isChosen(entry) && !this.#layerOf(entry),
    );
    return new Map([
      ...ofCapture,
      ...this.#layers.flatMap((open) => [...(open.relocation(root)?.apply(directory, isChosen) ?? [])]),
    ]);
  }

  /** How the entries of a root differ from what it was given. */
  changesIn(root: string, entries: ScannedEntry[]): Change<ScannedEntry>[] {
    const copies = entries.map((entry) => (this.#layerOf(entry) ? { ...entry } : entry));
    for (const open of this.#layers) {
      open.relocation(root)?.undo(copies.filter(open.covers));
    }
    return changesBetween(this.entries, copies);
  }

  #layerOf(entry: Entry): OpenLayer | undefined {
    return this.#layers.find(({ covers }) => covers(entry));
  }

  #merge(): Entry[] {
    const merged = indexByPath(this.captured.entries.filter((entry) => !this.#layerOf(entry)));
    for (const { captured, layer } of this.#layers) {
      const blocked = ancestorsOf(layer.path).find((path) => (merged.get(path)?.type ?? 'directory') !== 'directory');
      if (blocked !== undefined) {
        throw noPlaceFor(layer, blocked);
      }
      for (const entry of captured.entries.filter(({ path }) => !merged.has(path))) {
        merged.set(entry.path, entry);
      }
    }
    return [...merged.values()].sort(byPath);
  }
}

/** Puts layers into a root that exists, in place of whatever is at their paths. The root's next scan syncs them. */
export function layOver(context: FileContext, { root, layers }: { root: string; layers: Layer[] }): void {
  for (const layer of layers) {
    const open = new OpenLayer(context.paths, layer);
    const entries = open.captured.entries.filter(open.covers);
    requireSpace(context.paths, entries);
    for (const ancestor of ancestorsOf(layer.path)) {
      const stats = lstatSync(`${root}/${ancestor}`, { throwIfNoEntry: false });
      if (!stats) {
        mkdirSync(`${root}/${ancestor}`);
      } else if (!stats.isDirectory()) {
        throw noPlaceFor(layer, ancestor);
      }
    }
    removeTree(`${root}/${layer.path}`);
    const tree = new TreeWriter(context, root);
    tree.write(entries, (entry, location) => unpackEntry(open.captured.artifact, entry, location));
    open.relocation(root)?.apply(root);
    tree.closeDirectories(entries);
  }
}

export function noPlaceFor({ path }: Pick<Layer, 'path'>, ancestor: string): SalError {
  const message = `${path} can't be cached or carried, because ${ancestor} is a link or a file.`;
  return new SalError('invalid_input', message, 'Name the path that it really has.');
}
