import { expandHome, realPath } from '../../base/state-paths.js';
import { type AgentPolicy, splitPattern } from '../../protocol/agent-settings.js';
import type { Operation } from '../../protocol/approvals.js';
import { pathMatcher } from '../../workspace/path-patterns.js';
import { coversCommand, matchesWildcards, touchesCommand } from './command-patterns.js';
import { LineDirectories } from './line-directories.js';
import { filesReadBy } from './plain-filters.js';
import { isInside } from './root-files.js';
import { type Part, partsOf, trimBlanks } from './shell-line.js';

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

/** A command that is not allowed as a whole gets the strictest answer that any of its parts gets. */
export function decide(operation: Operation, rules: Rules): Decision {
  const whole = decideOne(operation, rules, isRoutine(operation, rules));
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
  const directories = new LineDirectories(rules.root, operation.paths);
  const checks = (rules.checks ?? []).map((check) => partsOf(check) ?? []);
  let endOfCheck = 0;
  return parts.map((part, index) => {
    const begun = checks.filter((check) => beginsWithCheck(parts.slice(index), check) && directories.isAtRoot);
    endOfCheck = Math.max(endOfCheck, ...begun.map((check) => index + check.length));
    const isFree = index < endOfCheck || (filters === true && isPlainFilter(part, directories, rules.policy));
    directories.follow(part, isFree);
    const isRoutinePart = isFree && operation.paths.every(isInside);
    return { text: part.text, decision: decideOne({ ...operation, command: part.text }, rules, isRoutinePart) };
  });
}

/** Whether the line goes on with a check that runs as it would by itself, or not at all. */
function beginsWithCheck(parts: Part[], check: Part[]): boolean {
  const isSame = ({ text, operator, redirections }: Part, index: number) =>
    text === parts[index]?.text &&
    (index === 0 || operator === parts[index]?.operator) &&
    // The `sh` of `generate | sh` must not get another input.
    (check[index + 1]?.operator !== '|' || redirections === parts[index]?.redirections);
  // `true || cd build && make` skips the `cd` alone.
  const before = parts[0]?.operator ?? ';';
  const staysWhole = before === ';' || check.slice(1).every(({ operator }) => operator === '|' || operator === before);
  return before !== '|' && staysWhole && check.every(isSame);
}

/** Where the policy keeps some files from being read, no filter may open one: it might be among them, or above them. */
function isPlainFilter({ words }: Part, directories: LineDirectories, policy: AgentPolicy): boolean {
  const files = words && filesReadBy(words);
  const guardsReading = [...policy.deny, ...policy.ask].some((pattern) => /^(read|search):/.test(pattern));
  const mayOpen = !guardsReading || words?.[0] === 'cd';
  return files?.every((file) => mayOpen && directories.isInsideRoot(file)) ?? false;
}

/** The first of these that applies decides. */
function decideOne(operation: Operation, { policy, allow = [], role = {} }: Rules, isFree: boolean): Decision {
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
  if (covered(policy.allow) || isFree) {
    return 'allow';
  }
  const isPreApproved = operation.paths.every(isInside) && covered(role.preApproved);
  return policy.otherwise === 'ask' && isPreApproved ? 'allow' : policy.otherwise;
}

function isRoutine({ kind, command, paths }: Operation, { checks = [], root }: Rules): boolean {
  if (!paths.every(isInside)) {
    return false;
  }
  if (command === null) {
    return freeInsideRoot.includes(kind) && paths.length > 0;
  }
  const spellings = checks.map(trimBlanks).flatMap((check) => [check, `${check} 2>&1`]);
  return spellings.includes(trimBlanks(command)) && new LineDirectories(root, paths).isAtRoot;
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
