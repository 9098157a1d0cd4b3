import type { LoadedPlugin } from './load-plugin.js';
import type { ManifestOf } from './manifests.js';

/** The first name that a plugin shares with itself or with one that was loaded before it. */
export function collisionOf(candidate: LoadedPlugin, earlier: LoadedPlugin[]): string | undefined {
  const taken = new Map(earlier.flatMap((other) => namesOf(other).map((name) => [name, other.plugin.directory])));
  for (const name of namesOf(candidate)) {
    if (taken.has(name)) {
      return `The ${name} is already taken, by ${taken.get(name)}.`;
    }
    taken.set(name, 'this same plugin');
  }
  return undefined;
}

function namesOf({ plugin, extensions }: LoadedPlugin): string[] {
  const formats = extensions.flatMap(({ manifest }) => (manifest.kind === 'renderer' ? [manifest.format] : []));
  return [
    `plugin id ${plugin.id}`,
    ...extensions.map(({ manifest }) => `${manifest.kind} id ${manifest.id}`),
    ...formats.map((format) => `format ${format}`),
  ];
}

/** The first reference of a plugin that none of `all` satisfies. */
export function danglingReferenceOf({ extensions }: LoadedPlugin, all: LoadedPlugin[]): string | undefined {
  const present = all.flatMap((each) => each.extensions.map(({ manifest }) => manifest));
  for (const { manifest } of extensions) {
    for (const { kind, id } of referencesOf(manifest)) {
      const target = present.find((other) => other.kind === kind && other.id === id);
      if (!target) {
        return `The ${manifest.kind} ${manifest.id} refers to the ${kind} ${id}, which no enabled plugin has.`;
      }
      if (manifest.kind === 'audit' && target.kind === 'action' && target.mode !== 'local') {
        return `The audit ${manifest.id} composes the prompt action ${id}, and audits may run only local actions.`;
      }
    }
  }
  return undefined;
}

function referencesOf(manifest: ManifestOf): { kind: string; id: string }[] {
  if (manifest.kind === 'adapter') {
    return Object.values(manifest.defaultRefreshAction).map((id) => ({ kind: 'action', id }));
  }
  return manifest.kind === 'audit' ? manifest.composes : [];
}
