import { writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { sha256 } from '../../base/digest.js';
import { SalError } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import { makeDirectory, syncAll } from '../../storage/durable.js';
import { removeFile } from '../../storage/removal.js';
import { parseFilter } from '../graph/filter.js';
import { findNode } from '../graph/find-node.js';
import { classify } from '../graph/nodes.js';
import type { Project } from '../graph/project.js';
import { despiteFailures, readProjectFiles, scanProject } from '../graph/scan.js';
import { fanOut, nodesSuiting } from '../plugins/actions.js';
import type { NodeWithBody } from '../plugins/api.js';
import { renderJob } from '../plugins/job-text.js';
import type { Loaded } from '../plugins/load-plugin.js';
import { jobFile, pluginPlaces } from '../plugins/places.js';
import { PluginDisabled } from '../plugins/registry.js';
import { contentHash } from './terms.js';

export interface Draft {
  id: string;
  node: string | null;
  /** JSON. */
  batch: string | null;
  content_hash: string;
}

export interface Wanted {
  action: string;
  /** Without it, every node that meets the preconditions and the filter. */
  node?: string;
  filter?: string[];
  /** The completed entries whose work is not to be done again. */
  done?: Draft[];
  /** The queued entries that are to be cancelled if this submission makes them obsolete. */
  queued?: Draft[];
}

export type Prepared = Awaited<ReturnType<typeof prepareEntries>>;

/** The entries of a submission go into one transaction, during which the daemon does nothing else. */
const mostEntries = 20_000;
const mostJobBytes = 16 * 1024 * 1024;

/** The steps of a submission that need no ledger: the action, its nodes, their hashes and their job files. */
export async function prepareEntries(
  project: Project,
  { node, filter = [], done = [], queued = [], ...wanted }: Wanted,
) {
  const { registry } = project;
  const action = registry.get('action', wanted.action);
  const { found, passedOver } =
    node === undefined ? await allNodes(project, filter) : { found: [await findNode(registry, node)] };
  const nodes = await nodesSuiting(registry, action, found);
  if (node !== undefined && nodes.length === 0) {
    const message = `${node} does not meet the preconditions of ${wanted.action}.`;
    throw new SalError('invalid_input', message, `See \`sal actions show ${wanted.action}\`.`);
  }
  if (action.owner.plugin.status !== 'enabled') {
    throw new PluginDisabled(action.owner.plugin);
  }
  const workOf = ({ content_hash, node, batch }: Draft) => content_hash + (node ?? batch);
  const reported = new Set(done.map(workOf));
  const all = fanOut(action, nodes).map((group) => ({ group, draft: draftOf(action, group) }));
  const present = new Set(all.map(({ draft }) => workOf(draft)));
  const jobs = all.filter(({ draft }) => !reported.has(workOf(draft)));
  if (jobs.length > mostEntries) {
    const message = `One submission may make at most ${mostEntries} entries, and this one would make ${jobs.length}.`;
    throw new SalError('too_large', message, 'Submit them in parts, with --filter.');
  }
  if (action.manifest.mode !== 'local') {
    await writeJobFiles(registry.options.state, action, jobs);
  }
  const { id, version, mode, expectedDurationSeconds, defaultPriority } = action.manifest;
  const json = JSON.stringify(action.schema);
  return {
    project: registry.options.project,
    action: { id, version, mode, expectedDurationSeconds, defaultPriority },
    schema: { json, digest: sha256(json) },
    drafts: jobs.map(({ draft }) => draft),
    unchanged: all.length - jobs.length,
    confirmed: done.filter((entry) => present.has(workOf(entry))),
    obsolete: queued
      .filter((entry) => !present.has(workOf(entry)) && !pathsOf(entry).some((path) => passedOver?.has(path)))
      .slice(0, mostEntries),
    warnings: registry.warnings,
  };
}

function pathsOf({ node, batch }: Draft): string[] {
  return node === null ? JSON.parse(batch ?? '[]') : [node];
}

/** Only a filter can need links and issues, which cost a whole scan. */
async function allNodes(
  project: Project,
  filter: string[],
): Promise<{ found: NodeWithBody[]; passedOver?: Set<string> }> {
  if (filter.length === 0) {
    const { files } = readProjectFiles(project.registry);
    return { found: (await despiteFailures(() => classify(project.registry, files))).nodes };
  }
  const keep = parseFilter(filter);
  const { graph, withBodies } = await scanProject(project);
  const kept = new Set(keep(graph).nodes.map(({ path }) => path));
  const passedOver = new Set(graph.nodes.map(({ path }) => path).filter((path) => !kept.has(path)));
  return { found: withBodies.filter(({ path }) => kept.has(path)), passedOver };
}

function draftOf(action: Loaded<'action'>, nodes: NodeWithBody[]): Draft {
  const paths = nodes.map(({ path }) => path);
  const isBatch = action.manifest.fanOutPolicy === 'batch';
  return {
    id: newId('ent'),
    node: isBatch ? null : (paths[0] ?? null),
    batch: isBatch ? JSON.stringify(paths) : null,
    content_hash: contentHash(action, nodes),
  };
}

/** They are written under their final names, because nothing refers to those until the entries are committed. */
async function writeJobFiles(state: string, action: Loaded<'action'>, jobs: { group: NodeWithBody[]; draft: Draft }[]) {
  const directory = pluginPlaces(state).jobFiles;
  const files = jobs.map(({ draft }) => jobFile(state, draft.id));
  makeDirectory(directory);
  try {
    for (const { group, draft } of jobs) {
      const text = renderJob({ ...action, tools: action.manifest.expectedTools }, group);
      if (Buffer.byteLength(text) > mostJobBytes) {
        throw new SalError('too_large', 'The job file would be larger than the limit of 16 MiB.');
      }
      writeFileSync(jobFile(state, draft.id), text, { mode: 0o600 });
    }
    if (files.length === 1) {
      await Promise.all([...files, directory].map(syncInBackground));
    } else {
      syncAll(directory, [...files, directory]);
    }
  } catch (error) {
    for (const file of files) {
      removeFile(file);
    }
    throw error;
  }
}

/** Leaves the thread free, so that the filesystem can flush concurrent submissions together. */
async function syncInBackground(path: string): Promise<void> {
  const handle = await open(path, 'r');
  await handle.sync().finally(() => handle.close());
}
