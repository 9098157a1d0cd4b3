import { statSync } from 'node:fs';
import { isAbsolute, relative } from 'node:path';
import { formatCount } from '../base/quantities.js';
import { realPath } from '../base/state-paths.js';
import type { Captured } from './captured.js';
import { isWithin, onDisk } from './file-names.js';
import type { LeavingLink } from './links.js';
import { pathMatcher } from './path-patterns.js';

type Tree = Pick<Captured, 'entries' | 'ignored' | 'mentions'>;

const filesNamed = 3;

/** Warns of links that leave the tree. A generated one, such as a virtualenv's `python`, only if it is to a directory. */
export function linkWarnings(tree: Tree, links: LeavingLink[]): string[] {
  const matters = ({ path, destination, isConfined }: LeavingLink) =>
    !tree.ignored.mayBeGenerated(path) || (!isConfined && isDirectory(destination));
  return links
    .filter(matters)
    .map(({ path, target, isConfined }) =>
      isConfined
        ? `The link ${path} points back into the source; in the root it points to the root's copy.`
        : `The link ${path} leaves the root: it points to ${target}.`,
    );
}

function isDirectory(path: string): boolean {
  try {
    return statSync(onDisk(path)).isDirectory();
  } catch {
    return false;
  }
}

/** Names the files that will go on leading to the source from a root. */
export function mentionWarnings(tree: Tree): string[] {
  const { text, opaque } = tree.mentions;
  const handWritten = text.filter((path) => !tree.ignored.mayBeGenerated(path));
  return [
    ...warnOf(handWritten, 'not generated', 'Make the path relative, or use a sandbox'),
    ...warnOf(opaque, 'binary', 'Build afresh in the run, or use a sandbox'),
  ];
}

function warnOf(paths: string[], kind: string, remedy: string): string[] {
  const more = paths.length > filesNamed ? ` and ${formatCount(paths.length - filesNamed, 'more file')}` : '';
  const files = `${paths.slice(0, filesNamed).join(', ')}${more}`;
  const warning = `The source's absolute path is in ${files} (${kind}, so not rewritten). If a run follows it, it works on the source. ${remedy}.`;
  return paths.length > 0 ? [warning] : [];
}

/** A pattern that matches nothing is most often misspelt: it would guard nothing, or never renew a cache. */
export function unmatchedWarnings(
  { entries }: Pick<Tree, 'entries'>,
  field: string,
  patterns: string[] = [],
): string[] {
  const matchesNothing = (pattern: string) => {
    const matches = pathMatcher([pattern]);
    return !entries.some(({ path }) => matches(path));
  };
  return [...new Set(patterns)]
    .filter(matchesNothing)
    .map((pattern) => `The \`${field}\` pattern ${JSON.stringify(pattern)} matches no path of the workspace.`);
}

/** With nothing that it may change, a run fails once its work is done. Patterns for deliverables need match nothing yet. */
export function onlyWarnings(tree: Pick<Tree, 'entries'>, only: string[] = [], deliverables: string[] = []): string[] {
  const isDeliverable = pathMatcher(deliverables);
  const patterns = [...new Set(only)].filter(
    (pattern) => pattern !== '.' && !isDeliverable(pattern) && !deliverables.some(pathMatcher([pattern])),
  );
  const warnings = unmatchedWarnings(tree, 'only', patterns);
  return warnings.length === patterns.length ? warnings : [];
}

/** A PATH entry inside the source means the root's, so its programs are lost if the capture leaves it out. */
export function searchPathWarnings({ entries, origin, paths }: Captured, searchPath = ''): string[] {
  const directories = new Set(searchPath.split(':').filter(isAbsolute).map(realPath));
  return [...directories]
    .filter((path) => isWithin(origin.source, path) && !isWithin(paths.state, path) && isDirectory(path))
    .map((path) => relative(origin.source, path))
    .filter((inner) => inner !== '' && !entries.some(({ path }) => path === inner))
    .map(
      (inner) =>
        `${inner} is on PATH but not in the capture, so the run won't find its programs. Capture it, or make it in \`setup\`.`,
    );
}
