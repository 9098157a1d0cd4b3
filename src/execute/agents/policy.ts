import { expandHome, realPath } from '../../base/state-paths.js';
import { type AgentPolicy, splitPattern } from '../../protocol/agent-settings.js';
import type { Operation } from '../../protocol/approvals.js';
import { pathMatcher } from '../../workspace/path-patterns.js';
import { coversCommand, matchesWildcards, touchesCommand } from './command-patterns.js';
import { isInside } from './root-files.js';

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
}

const freeInsideRoot = ['read', 'search', 'edit'];

/** The first of these that applies decides. */
export function decide(operation: Operation, { policy, allow = [], checks = [], role = {} }: Rules): Decision {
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
