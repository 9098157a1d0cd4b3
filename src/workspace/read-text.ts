import { statSync } from 'node:fs';
import { posix } from 'node:path';
import { decodeText, readText } from '../base/documents.js';
import { SalError } from '../base/errors.js';
import { limits } from '../base/limits.js';
import { Artifact } from './artifacts.js';
import type { FileContext } from './context.js';
import { type Entry, indexByPath } from './entries.js';

const mostLinks = 16;

/** The text of a small file as it was captured or, with no capture, as it is in the source. */
export function readWorkspaceText(
  { paths }: FileContext,
  request: { capture: string | null; source: string; path: string },
) {
  const { capture, source, path } = request;
  if (capture === null) {
    const location = posix.join(source, path);
    if (!statSync(location, { throwIfNoEntry: false })?.isFile()) {
      throw new SalError('invalid_input', `${location} is not a file.`);
    }
    return readText(location);
  }
  const artifact = new Artifact(paths, capture);
  const entry = entryAt(indexByPath(artifact.manifest.entries), path);
  if (entry?.type !== 'file') {
    throw new SalError('invalid_input', `${path} is not a file of the captured workspace.`);
  }
  if (entry.size > limits.documentBytes) {
    throw new SalError('too_large', `${path} is larger than ${limits.documentBytes} bytes.`);
  }
  return decodeText(artifact.read(entry), path);
}

/** Follows the links that stay inside the capture. */
function entryAt(entries: Map<string, Entry>, path: string, links = 0): Entry | undefined {
  const names = path.split('/');
  for (const depth of names.keys()) {
    const { type, target = '' } = entries.get(names.slice(0, depth + 1).join('/')) ?? {};
    if (type === 'symlink') {
      const followed = posix.join(...names.slice(0, depth), target, ...names.slice(depth + 1));
      return links < mostLinks && !target.startsWith('/') ? entryAt(entries, followed, links + 1) : undefined;
    }
  }
  return entries.get(path);
}
