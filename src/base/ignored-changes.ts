import { formatCount } from './quantities.js';

interface Changes {
  ignored_changed?: number;
  ignored_changes?: { path: string }[];
}

const pathsNamed = 3;

/** The sentence that tells of changes which a run's checks may have seen, and which its diff doesn't show. */
export function describeIgnoredChanges(result: Changes | null): string | undefined {
  const { ignored_changed: count = 0, ignored_changes = [] } = result ?? {};
  const paths = ignored_changes.slice(0, pathsNamed).map(({ path }) => path);
  const list = [...paths, ...(count > paths.length ? ['…'] : [])].join(', ');
  return count > 0 ? `${formatCount(count, 'ignored file')} changed, outside the result: ${list}` : undefined;
}
