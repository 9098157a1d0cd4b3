import { printable } from '../../base/printable.js';
import { shortened } from '../../base/shortened.js';
import { policyPatterns, splitPattern } from '../../protocol/agent-settings.js';
import type { Operation } from '../../protocol/approvals.js';
import { ancestorsOf, isWithin } from '../../workspace/file-names.js';
import { plainFilters } from './plain-filters.js';
import { decide, denyingPattern, judgeParts, type Rules } from './policy.js';
import { isInside } from './root-files.js';
import { trimBlanks } from './shell-line.js';

const longestPattern = 400;
const longestList = 600;

/** For the agent: why its request is denied, and what it can do instead. */
export function whyDenied(operation: Operation, rules: Rules): string {
  const { policy, allow = [], checks = [], role } = rules;
  const pattern = denyingPattern(operation, policy);
  if (pattern !== undefined) {
    return `The policy forbids ${quoted([pattern])}. Do without it.`;
  }
  if (role?.only && decide(operation, { policy: { ...policy, otherwise: 'allow' }, role }) === 'deny') {
    return `Your role has only these tools: ${quoted(role.only) || 'none'}.`;
  }
  if (!operation.paths.every(isInside)) {
    return 'It reaches outside the working directory. Keep to the files in it.';
  }
  const allowed = quoted([...checks, ...allow, ...policy.allow]);
  return [
    operation.command === null ? 'That tool is not allowed.' : faultOfCommand(operation, rules),
    'Read, search and edit with your file tools.',
    allowed && `These are allowed: ${allowed}.`,
    policy.filters && `So are ${plainFilters.join(', ')}, with common options and no glob, on files here.`,
    checks.length > 0 && 'Run a check as it is written, from the top of the working directory.',
  ]
    .filter(Boolean)
    .join(' ');
}

/** For a person: the narrowest patterns with which `--allow` would have covered it. Empty if there are none. */
export function coveringPatterns(operation: Operation, rules: Rules): string[] {
  const isTypable = (pattern: string) => pattern.length <= longestPattern && printable(pattern) === pattern;
  const covers = (patterns: string[]) =>
    patterns.every(isTypable) &&
    policyPatterns.safeParse(patterns).success &&
    decide(operation, { ...rules, allow: [...(rules.allow ?? []), ...patterns] }) === 'allow';
  return candidatesFor(operation, rules).find(covers) ?? [];
}

function faultOfCommand(operation: Operation, rules: Rules): string {
  if (!rules.policy.pipelines) {
    return 'That command is not allowed, and an allowed one must not be part of a pipe or a list.';
  }
  const refused = refusedParts(operation, rules);
  return refused
    ? `Not allowed: ${quoted(refused)}.`
    : 'Write one line, with no variable, substitution or background job, and no redirection but 2>&1 or >/dev/null.';
}

function refusedParts(operation: Operation, rules: Rules): string[] | undefined {
  const refused = judgeParts(operation, rules)?.filter(({ decision }) => decision !== 'allow');
  return refused && [...new Set(refused.map(({ text }) => text))];
}

function candidatesFor(operation: Operation, rules: Rules): string[][] {
  const { kind, title, command, paths } = operation;
  if (command !== null) {
    const spelt = (commands: string[]) => [commands.map(asPattern), commands.map((text) => `execute:${text}`)];
    return [...spelt(refusedParts(operation, rules) ?? []), ...spelt([trimBlanks(command).replace(/ 2>&1$/, '')])];
  }
  const [first] = paths;
  const places = first === undefined ? [] : [first, ...ancestorsOf(first).reverse()].filter(Boolean);
  const common = places.find((place) => paths.every((path) => isWithin(place, path)));
  const address = kind === 'fetch' && URL.canParse(title) ? `${new URL(title).origin}/*` : undefined;
  return [common, address, '*'].flatMap((subject) => (subject ? [[`${kind}:${subject}`]] : []));
}

function asPattern(command: string): string {
  return splitPattern(command).subject === command ? command : `execute:${command}`;
}

function quoted(texts: string[]): string {
  return shortened(printable(texts.map((text) => `\`${text}\``).join(', ')), longestList);
}
