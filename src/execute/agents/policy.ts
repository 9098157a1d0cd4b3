import { resolve } from 'node:path';
import { expandHome, realPath } from '../../base/state-paths.js';
import { type AgentPolicy, splitPattern } from '../../protocol/agent-settings.js';
import type { Operation } from '../../protocol/approvals.js';
import { isWithin } from '../../workspace/file-names.js';
import { pathMatcher } from '../../workspace/path-patterns.js';
import { coversCommand, matchesWildcards, touchesCommand } from './command-patterns.js';
import { filesReadBy } from './plain-filters.js';
import { isInside } from './root-files.js';
import { type Part, partsOf } from './shell-line.js';

export type Decision = 'allow' | 'deny' | 'ask';

/** A role's tool lists, as patterns. */
export interface RolePatterns {
  /** If given, all else is denied. */
  only?: string[];
  preApproved?: string[];
}

export interface Rules {
  policy: AgentPolicy;
  /** What `--allow` added. */
  allow?: string[];
  /** The plan's own check commands. */
  checks?: string[];
  role?: RolePatterns;
  /** Where a plain filter may read files. Without it, it may read only its input. */
  root?: string;
}

const freeInsideRoot = ['read', 'search', 'edit'];
/** The paths of a filter are looked up on the disk, name by name. */
const mostDirectories = 4;
const deepestPath = 32;

/** A command that is not allowed as a whole gets the strictest answer that any of its parts gets. */
export function decide(operation: Operation, rules: Rules): Decision {
  const whole = decideOne(operation, rules);
  const parts = whole === 'allow' || denyingPattern(operation, rules.policy) ? undefined : judgeParts(operation, rules);
  if (!parts) {
    return whole;
  }
  const isAskedAcrossParts = rules.policy.ask.some(
    (pattern) =>
      matches(pattern, operation, 'part') &&
      !parts.some(({ text }) => matches(pattern, { ...operation, command: text }, 'part')),
  );
  const has = (wanted: Decision) => parts.some(({ decision }) => decision === wanted);
  return has('deny') ? 'deny' : has('ask') || isAskedAcrossParts ? 'ask' : 'allow';
}

export function denyingPattern(operation: Operation, { deny }: AgentPolicy): string | undefined {
  return deny.find((pattern) => matches(pattern, operation, 'part'));
}

/** Undefined unless the policy looks into commands, and this one can be taken apart with certainty. */
export function judgeParts(operation: Operation, rules: Rules): { text: string; decision: Decision }[] | undefined {
  const { pipelines, filters } = rules.policy;
  const parts = operation.command !== null && (pipelines || filters) ? partsOf(operation.command) : undefined;
  if (!parts || (parts.length > 1 && !pipelines)) {
    return undefined;
  }
  // A `cd` may fail or end with its pipeline, so a path is tried from every directory that the line has named.
  const directories = ['.', ...operation.paths];
  const ofChecks = partsOfChecks(parts, rules.checks);
  return parts.map((part) => {
    const isFree = ofChecks.has(part) || (filters === true && isPlainFilter(part, directories, rules));
    if (/^(cd|pushd|popd)\b/.test(part.words?.[0] ?? part.text)) {
      // Where it isn't known to stay inside the root, no later filter may open a file.
      const target = isFree && directories.length < mostDirectories ? part.words?.[1] : undefined;
      directories.push(resolve(rules.root ?? '/', directories.at(-1) ?? '.', target ?? '/'));
    }
    const checks = isFree ? [part.text] : [];
    return { text: part.text, decision: decideOne({ ...operation, command: part.text }, { ...rules, checks }) };
  });
}

/** A check counts only whole and with its own operators: the `sh` of `generate | sh` must not get another input. */
function partsOfChecks(parts: Part[], checks: string[] = []): Set<Part> {
  const found = checks.flatMap((check) => {
    const wanted = partsOf(check) ?? [];
    const isSame = ({ text, operator }: Part, index: number) =>
      text === wanted[index]?.text && (index === 0 ? operator !== '|' : operator === wanted[index]?.operator);
    const runs = parts.map((_part, start) => parts.slice(start, start + wanted.length));
    return runs.filter((run) => run.length === wanted.length && run.every(isSame)).flat();
  });
  return new Set(found);
}

/** Where the policy keeps some files from being read, no filter may open one: it might be among them, or above them. */
function isPlainFilter({ words }: Part, directories: string[], { root, policy }: Rules): boolean {
  const files = words && filesReadBy(words);
  const guardsReading = [...policy.deny, ...policy.ask].some((pattern) => /^(read|search):/.test(pattern));
  const isReadable = (file: string) =>
    root !== undefined &&
    (!guardsReading || words?.[0] === 'cd') &&
    !file.split('/').includes('..') &&
    file.split('/').length <= deepestPath &&
    directories.every((directory) => isWithin(realPath(root), realPath(resolve(root, directory, file))));
  return files?.every(isReadable) ?? false;
}

/** The first of these that applies decides. */
function decideOne(operation: Operation, { policy, allow = [], checks = [], role = {} }: Rules): Decision {
  const covered = (patterns: string[] = []) => patterns.some((pattern) => matches(pattern, operation, 'whole'));
  const touched = (patterns: string[]) => patterns.some((pattern) => matches(pattern, operation, 'part'));
  if (touched(policy.deny) || (role.only && !covered(role.only))) {
    return 'deny';
  }
  if (covered(allow)) {
    return 'allow';
  }
  if (touched(policy.ask)) {
    return 'ask';
  }
  if (covered(policy.allow) || isRoutine(operation, checks)) {
    return 'allow';
  }
  const isPreApproved = operation.paths.every(isInside) && covered(role.preApproved);
  return policy.otherwise === 'ask' && isPreApproved ? 'allow' : policy.otherwise;
}

function isRoutine({ kind, command, paths }: Operation, checks: string[]): boolean {
  if (!paths.every(isInside)) {
    return false;
  }
  return command === null
    ? freeInsideRoot.includes(kind) && paths.length > 0
    : checks.some((check) => [check.trim(), `${check.trim()} 2>&1`].includes(command.trim()));
}

/** To allow, a pattern must match the whole; to refuse, any part will do. */
function matches(pattern: string, { kind, title, command, paths }: Operation, extent: 'whole' | 'part'): boolean {
  const { kind: wantedKind, subject } = splitPattern(pattern);
  if (wantedKind !== kind || subject === '*') {
    return wantedKind === kind;
  }
  if (command !== null) {
    return extent === 'whole'
      ? paths.every(isInside) && coversCommand(subject, command)
      : touchesCommand(subject, command);
  }
  if (paths.length === 0) {
    const address = kind === 'fetch' && URL.canParse(title) ? new URL(title) : undefined;
    const isAddressed = address !== undefined && (subject === title || matchesAddress(subject, address));
    // A title is the agent's own wording, so only an address in it can be relied on to allow anything.
    return isAddressed || (extent === 'part' && matchesWildcards(subject, title));
  }
  const written = expandHome(subject).replace(/(.)\/+$/, '$1');
  // Paths come with their links followed.
  const glob = isInside(written) ? written : realPath(written);
  const isMatch = pathMatcher([glob]);
  const matchesPath = (path: string) => isInside(path) === isInside(glob) && isMatch(path);
  return extent === 'whole' ? paths.every(matchesPath) : paths.some(matchesPath);
}

/** The host is also matched by itself, or a `*` in it would reach into the path of any other host's address. */
function matchesAddress(pattern: string, { origin, href }: URL): boolean {
  const [originPattern = ''] = /^(?:[^/]*\/\/)?[^/]*/.exec(pattern) ?? [];
  return matchesWildcards(originPattern, origin) && matchesWildcards(pattern, href);
}
