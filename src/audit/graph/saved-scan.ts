import { readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { sha256 } from '../../base/digest.js';
import { packageRoot } from '../../base/installation.js';
import { makeDirectory, writeDurably } from '../../storage/durable.js';
import { fileStamp } from '../../storage/file-stamp.js';
import { timestampSlackMs } from '../../workspace/read-steadily.js';
import type { Graph, Node } from '../plugins/api.js';
import { pluginPlaces, projectKey } from '../plugins/places.js';
import type { Registry, RegistryOptions } from '../plugins/registry.js';
import type { KnownFrontMatter } from './parse-node.js';
import { type Observation, Surroundings } from './surroundings.js';

/** A graph before its rules, with all that it was made from. */
export interface Reading extends Graph {
  /** Null where the reading can't be used again. */
  fingerprint: string | null;
  observations: Observation[];
}

export interface SavedScan extends Reading {
  /** The paths of the nodes whose front matter has a problem. */
  flawed: string[];
}

function fileOf({ state, project }: RegistryOptions): string {
  return join(pluginPlaces(state).scans, `${projectKey(project)}.json`);
}

/** What the last `graph scan` found. Scan data that is missing or damaged is the same as none. */
export function savedScan(options: RegistryOptions): SavedScan {
  const none = { nodes: [], flawed: [], links: [], issues: [], fingerprint: null, observations: [] };
  try {
    const { version, project, ...saved } = JSON.parse(readFileSync(fileOf(options), 'utf8'));
    const isSound = version === 1 && Array.isArray(saved.flawed) && saved.nodes.every((node: Node) => node.frontmatter);
    return isSound ? { ...none, ...saved } : none;
  } catch {
    return none;
  }
}

export function saveScan(options: RegistryOptions, reading: Reading): void {
  const flawed = reading.issues.flatMap((issue) => (issue.rule_id === 'frontmatter-invalid' ? issue.nodes : []));
  makeDirectory(dirname(fileOf(options)));
  writeDurably(fileOf(options), JSON.stringify({ version: 1, project: options.project, ...reading, flawed }));
}

/**
 * Changes with any of the files, and with the build of sal. Take it before they are read. Null if a file is so new that
 * a write could leave its stamp as it is, or if a plugin takes part, whose code may depend on any file.
 */
export function fingerprintOf(registry: Registry, paths: string[]): string | null {
  const readers = [...registry.all('adapter'), ...registry.all('detector')];
  if (readers.some(({ owner }) => owner.plugin.origin !== 'builtin')) {
    return null;
  }
  const now = Date.now();
  const stamps = [fileStamp(join(packageRoot, 'dist/audit/plugins/builtin/detectors.js'))];
  try {
    for (const path of paths) {
      const { ino, size, mtimeMs, ctimeMs } = statSync(`${registry.options.project}/${path}`);
      if (now - ctimeMs <= timestampSlackMs(ctimeMs)) {
        return null;
      }
      stamps.push(`${path}\0${ino} ${size} ${mtimeMs} ${ctimeMs}`);
    }
  } catch {
    return null;
  }
  return sha256(stamps.join('\0'));
}

/** Whether reading the project again would give the same. */
export function stillHolds(saved: SavedScan, project: string, fingerprint: string | null): boolean {
  const surroundings = new Surroundings(project);
  return (
    fingerprint !== null &&
    saved.fingerprint === fingerprint &&
    saved.observations.every(([question, path, answer]) => surroundings.ask(question, path) === answer)
  );
}

/** Flawed front matter is left out, because its problem must be found again. */
export function knownFrontMatter({ nodes, flawed }: SavedScan): KnownFrontMatter {
  const leftOut = new Set(flawed);
  return new Map(
    nodes
      .filter(({ path }) => !leftOut.has(path))
      .map(({ frontmatter_hash, frontmatter }) => [
        frontmatter_hash,
        { frontmatter, problem: null, areToolsKnown: true },
      ]),
  );
}

export function changesBetween(before: Node[], after: Node[]) {
  const contentOf = (node: Node) => node.body_hash + node.frontmatter_hash;
  const earlier = new Map(before.map((node) => [node.path, contentOf(node)]));
  const kept = after.filter(({ path }) => earlier.has(path));
  return {
    added: after.length - kept.length,
    changed: kept.filter((node) => earlier.get(node.path) !== contentOf(node)).length,
    removed: before.length - kept.length,
  };
}
