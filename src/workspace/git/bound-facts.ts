import type { GitFacts, RepositoryFacts } from './facts.js';

/** Facts are stored in each binding, and sent with each reply that holds one. */
const mostBytes = 48 * 1024;
const deepest = 8;

const fits = (facts: GitFacts) => Buffer.byteLength(JSON.stringify(facts)) <= mostBytes;

/** Shortens facts until a binding can hold them: first by naming tracked files by their directories. */
export function boundFacts(facts: GitFacts): { facts: GitFacts; warnings: string[] } {
  let shortened = facts;
  for (let depth = deepest; depth >= 1 && !fits(shortened); depth--) {
    shortened = { ...facts, repositories: facts.repositories.map((repository) => cutTracked(repository, depth)) };
  }
  if (fits(shortened)) {
    return { facts: shortened, warnings: [] };
  }
  const [first] = shortened.repositories;
  const outermost = { ...shortened, repositories: first?.path === '' ? [first] : [] };
  const warning = [
    "Git's ignore rules, and the tracked files that they match, are too many to keep in full.",
    'Read the result before you use it, and shorten your global ignore file or exclude nested repositories.',
  ].join(' ');
  // Without any repository, the rules and the list of tracked files in the artifact are used.
  return {
    facts: fits(outermost) ? outermost : { object_format: facts.object_format, repositories: [] },
    warnings: [warning],
  };
}

function cutTracked(repository: RepositoryFacts, depth: number): RepositoryFacts {
  const cut = (path: string) => {
    const names = path.split('/');
    return names.length > depth ? `${names.slice(0, depth).join('/')}/` : path;
  };
  return { ...repository, tracked: repository.tracked && [...new Set(repository.tracked.map(cut))] };
}
