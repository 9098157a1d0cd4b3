import picomatch from 'picomatch';
import { SalError } from '../base/errors.js';
import { boundedTest } from './bounded-regexp.js';
import { ancestorsOf, isWithin } from './file-names.js';

export type PathTest = (path: string) => boolean;

const punctuation = /[\\()[\]{}*?+@!|^$,"]/g;
const brackets = /(?<!\\)[()[\]]/g;
const affordableBacktracking = 50_000_000;

/**
 * A pattern is a path or a glob. One that names a directory covers all that is in it. Punctuation is read both as
 * syntax and as part of a name, so `app/(auth)/**` covers `app/auth` and `app/(auth)`.
 */
export function pathMatcher(patterns: string[]): PathTest {
  if (patterns.length === 0 || patterns.includes('.')) {
    return () => patterns.length > 0;
  }
  const matches = exactMatcher(patterns);
  const directories = new Map<string, boolean>();
  const matchesDirectory = (path: string) => directories.get(path) ?? directories.set(path, matches(path)).get(path);
  return (path) => matches(path) || ancestorsOf(path).some(matchesDirectory);
}

/** Like `pathMatcher`, but a pattern that names a directory doesn't cover what lies in it. */
export function exactMatcher(patterns: string[]): PathTest {
  const tests = patterns.map(inEveryReading);
  return (path) => patterns.includes(path) || tests.some((test) => test(path));
}

/** The leading names of a pattern that are plainly no glob. All that it matches lies within them; '' is the top. */
export function fixedLead(pattern: string): string {
  const names = pattern === '.' ? [] : pattern.split('/');
  const end = names.findIndex((name) => name.search(punctuation) !== -1);
  return names.slice(0, end === -1 ? undefined : end).join('/');
}

/** For a walk that is to find what the patterns match: false for a path that it need not visit. */
export function mayLeadToMatch(patterns: string[]): PathTest {
  const leads = patterns.map(fixedLead);
  return (path) => leads.some((lead) => lead === '' || isWithin(lead, path) || isWithin(path, lead));
}

/** Matches whole paths as picomatch does, in bounded time. */
export function globMatcher(globs: string[]): PathTest {
  const tests = globs.map((glob) => compile(glob, { dot: true }));
  return (path) => globs.includes(path) || tests.some((test) => test(path));
}

function inEveryReading(pattern: string): PathTest {
  const segments = pattern.split('/');
  const hasPunctuatedName = segments.some((segment) => segment.replaceAll('*', '').search(punctuation) !== -1);
  const compiled = new Map<string, PathTest>();
  const test = (glob: string, path: string) => {
    const known = compiled.get(glob) ?? compile(glob, { dot: true, nonegate: true });
    compiled.set(glob, known);
    // `?` stands in for a line break, which picomatch's wildcards don't match.
    return known(path.replace(/[\n\r\u2028\u2029]/g, '?'));
  };
  return (path) =>
    test(pattern, path) || (hasPunctuatedName && literalReadings(segments, path).some((glob) => test(glob, path)));
}

/** The pattern with each segment that is a name in `path` taken literally, and then with all its brackets too. */
function literalReadings(segments: string[], path: string): string[] {
  const names = path.split('/');
  const reading = (otherwise: (segment: string) => string) =>
    segments.map((segment) => (names.includes(segment) ? asName(segment) : otherwise(segment))).join('/');
  return [reading((segment) => segment), reading((segment) => segment.replace(brackets, '\\$&'))];
}

/** Escapes a segment by character codes, because picomatch gives some punctuation a meaning even after a backslash. */
function asName(segment: string): string {
  return segment.replace(punctuation, (mark) => `\\x${mark.charCodeAt(0).toString(16)}`);
}

function compile(glob: string, options: picomatch.PicomatchOptions): PathTest {
  const expression = picomatch.makeRe(glob, options);
  const backtrackingFor = mostBacktracking(glob);
  let bounded: PathTest | undefined;
  return (path) => {
    // V8 is many times quicker, where it is safe.
    if (path === '' || backtrackingFor(path) <= affordableBacktracking) {
      return path !== '' && expression.test(path);
    }
    try {
      bounded ??= boundedTest(expression);
      return bounded(path);
    } catch (error) {
      const message = `The pattern ${JSON.stringify(glob)} can't be used: ${(error as Error).message}.`;
      throw new SalError('invalid_input', message, 'Write it as several simpler patterns.');
    }
  };
}

/** Each wildcard may end at any character, and each choice doubles the tries. A repeated group has no such bound. */
function mostBacktracking(glob: string): (path: string) => number {
  const wildcards = /\+|[*!?]\(|\)[*?]|\]\*/.test(glob) ? Number.POSITIVE_INFINITY : glob.split(/\*+/).length - 1;
  const choices = glob.split(/[,|]/).length - 1;
  return (path) => (path.length + 1) ** wildcards * 2 ** choices;
}
