import { writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { sha256 } from '../../base/digest.js';
import { SalError } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import { makeDirectory, syncAll } from '../../storage/durable.js';
import { removeFile } from '../../storage/removal.js';
import { findNode } from '../graph/find-node.js';
import { classify } from '../graph/nodes.js';
import { despiteFailures, readProjectFiles } from '../graph/scan.js';
import { fanOut, nodesSuiting } from '../plugins/actions.js';
import type { NodeWithBody } from '../plugins/api.js';
import { renderJob } from '../plugins/job-text.js';
import type { Loaded } from '../plugins/load-plugin.js';
import { jobFile, pluginPlaces } from '../plugins/places.js';
import { PluginDisabled, type Registry } from '../plugins/registry.js';

export interface Draft {
  id: string;
  node: string | null;
  /** JSON. */
  batch: string | null;
  content_hash: string;
}

export type Prepared = Awaited<ReturnType<typeof prepareEntries>>;

/** They go into one transaction, during which the daemon does nothing else. */
const mostEntries = 20_000;
const mostJobBytes = 16 * 1024 * 1024;

/** The steps of a submission that need no ledger: the action, its nodes, their hashes and their job files. */
export async function prepareEntries(registry: Registry, actionId: string, typedPath?: string) {
  const action = registry.get('action', actionId);
  const nodes =
    typedPath === undefined ? await allSuiting(registry, action) : [await oneSuiting(registry, action, typedPath)];
  if (action.owner.plugin.status !== 'enabled') {
    throw new PluginDisabled(action.owner.plugin);
  }
  const groups = fanOut(action, nodes);
  if (groups.length > mostEntries) {
    const message = `One submission may make at most ${mostEntries} entries, and this one would make ${groups.length}.`;
    throw new SalError('too_large', message, 'Leave some files out in .salignore.');
  }
  const jobs = groups.map((group) => ({ group, draft: draftOf(action, group) }));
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
    warnings: registry.warnings,
  };
}

async function allSuiting(registry: Registry, action: Loaded<'action'>): Promise<NodeWithBody[]> {
  const { files } = readProjectFiles(registry);
  const { nodes } = await despiteFailures(() => classify(registry, files));
  return nodesSuiting(registry, action, nodes);
}

async function oneSuiting(registry: Registry, action: Loaded<'action'>, typedPath: string): Promise<NodeWithBody> {
  const [node] = await nodesSuiting(registry, action, [await findNode(registry, typedPath)]);
  if (!node) {
    const { id } = action.manifest;
    const message = `${typedPath} does not meet the preconditions of ${id}.`;
    throw new SalError('invalid_input', message, `See \`sal actions show ${id}\`.`);
  }
  return node;
}

function draftOf({ manifest, template }: Loaded<'action'>, nodes: NodeWithBody[]): Draft {
  const content = nodes.map((node) => node.body_hash + node.frontmatter_hash).join('');
  const paths = nodes.map(({ path }) => path);
  const isBatch = manifest.fanOutPolicy === 'batch';
  return {
    id: newId('ent'),
    node: isBatch ? null : (paths[0] ?? null),
    batch: isBatch ? JSON.stringify(paths) : null,
    content_hash: sha256(manifest.id + manifest.version + content + (template && sha256(template))),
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
