import { fenced } from '../../base/fenced.js';
import { commandText } from '../../base/shell-words.js';
import { stepText } from '../../base/step-text.js';
import type { Check, Plan, Step } from '../../protocol/plan.js';
import type { BoundReply, RunResult } from '../../protocol/records.js';
import type { FailedCheck } from '../checks.js';
import { plainFilters } from './plain-filters.js';
import type { Rules } from './policy.js';

/** What an agent that starts afresh is told of the work so far. */
export interface History {
  steps: { step: Step; reply?: string | null }[];
  result: Pick<RunResult, 'changes' | 'changed'>;
}

export interface Briefing {
  plan: Plan;
  step: Step;
  rules: Rules;
  roleBody?: string;
  history?: History;
  reply?: BoundReply;
  /** Whether the last answer goes into a commit's message. */
  isCommitted?: boolean;
  /** How the last try at this work went wrong. */
  setbacks: string[];
  addedInstructions: string[];
}

const answerForCommit =
  'Your last message becomes the message of a commit that is made for you. Begin it with one line of at most 72 characters that says what you changed, in the imperative. Then say briefly why.';

/** The first prompt of a step. It opens with a heading, so no user's text can be taken for a slash command. */
export function stepPrompt(briefing: Briefing): string {
  const { plan, step, rules, roleBody, history, reply, setbacks, addedInstructions } = briefing;
  const position = plan.steps.findIndex(({ key }) => key === step.key) + 1;
  const isLast = position === plan.steps.length;
  const checks = plan.acceptance.filter(({ key }) => isLast || step.checks.includes(key));
  return document({
    Role: roleBody?.trim(),
    Objective: plan.objective,
    Constraints: list(plan.constraints),
    'Earlier steps': history?.steps.map(describeEarlier).join('\n\n'),
    'Files changed so far': history && describeChanges(history.result),
    [`Step ${position} of ${plan.steps.length}: ${step.key}`]: step.instruction,
    'Earlier runs of this plan': reply && describeExchanges(reply),
    'What the operator asks for now': reply?.text,
    'The last try ended with': list(setbacks),
    'Further instructions from the operator': list(addedInstructions),
    'Checks that must pass': list(checks.map(describeCheck)),
    'Files that must exist at the end': list(plan.deliverables.filter((path) => path !== plan.report)),
    'Paths that must not change': list(plan.protect),
    'The only paths that may change': plan.only && (list(plan.only) || 'None.'),
    'How the checks are run':
      plan.verify && 'On a fresh copy with your changes. Changes to ignored files are not carried over.',
    'Your answer': plan.report ? answerForReport(plan.report) : briefing.isCommitted ? answerForCommit : undefined,
    Permissions: describeRules(rules),
    Setting: 'You work unattended in the current directory. Nobody reads or answers questions before your turn ends.',
  });
}

function answerForReport(path: string): string {
  return `The last message of each turn is saved as ${path}, in place of what was there. Make it the whole report, and don't write that file yourself.`;
}

export function repairPrompt(failures: FailedCheck[], refusals: string[]): string {
  return document({
    'The step is not done': failures.map(describeFailure).join('\n\n'),
    'Requests that were refused': list(refusals),
    Next: 'Fix the cause, and end your turn. The checks will then be run again.',
  });
}

export function carryOnPrompt(cutShort: string, refusals: string[]): string {
  return document({
    'The step is not done': `Your turn was cut short by ${cutShort}.`,
    'Requests that were refused': list(refusals),
    Next: 'Carry on, without anything that was refused. If the step is done or you can go no further, say so.',
  });
}

/** An agent that knows what is free to it has less cause to stall on a question. */
function describeRules({ policy, allow = [], role }: Rules): string | undefined {
  if (policy.otherwise === 'allow' || role?.only) {
    return undefined;
  }
  const patterns = list([...allow, ...policy.allow]);
  const alone = policy.pipelines ? '' : ', but not in a pipe or a list of commands';
  const rest = policy.otherwise === 'deny' ? 'is refused' : 'waits for a person, who may be away for hours';
  return [
    'Keep to reading and editing files here with your file tools, and to running the checks exactly as written.',
    patterns && `These are allowed too, where * is any text${alone}:\n${patterns}`,
    policy.filters && `You may run ${plainFilters.join(', ')}, with common options and no glob, on files here.`,
    policy.pipelines &&
      'Allowed commands may be joined on one line by |, &&, || or ;. Use no variable or substitution, and no redirection but 2>&1 or >/dev/null.',
    `Any other request ${rest}.`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function describeCheck({ command, cwd }: Check): string {
  return commandText(command) + (cwd ? ` (in ${cwd})` : '');
}

/** The agent knows a check by its command, and one such as `test -s file` fails without a word. */
function describeFailure({ check, message, tail }: FailedCheck): string {
  const output = tail.trim() === '' ? 'It printed nothing.' : fenced(tail);
  return `${message} Its command is: ${describeCheck(check)}\n\n${output}`;
}

function describeEarlier({ step, reply }: History['steps'][number]): string {
  const checks = step.checks.length > 0 ? `, and passed ${step.checks.join(', ')}` : '';
  const answer = reply ? `\nYou answered:\n${fenced(reply)}` : '';
  return `Step ${step.key} completed${checks}:\n${fenced(stepText(step))}${answer}`;
}

function describeExchanges({ exchanges, setback }: BoundReply): string {
  const told = exchanges.flatMap(({ asked, answered }) => [
    asked && `The operator added:\n${fenced(asked)}`,
    answered && `You answered:\n${fenced(answered)}`,
  ]);
  const opening = 'The plan has been run before, and the files hold that work. Build on it, and do not start over.';
  return [opening, ...told, setback && `The last run did not succeed:\n${fenced(setback)}`]
    .filter(Boolean)
    .join('\n\n');
}

function describeChanges({ changes, changed }: History['result']): string {
  const more = changed > changes.length ? [`and ${changed - changes.length} more`] : [];
  return list([...changes.map(({ change, path }) => `${change} ${JSON.stringify(path)}`), ...more]);
}

function document(sections: Record<string, string | undefined>): string {
  const present = Object.entries(sections).filter(([, body]) => body);
  return present.map(([heading, body]) => `# ${heading}\n\n${body}`).join('\n\n');
}

function list(items: string[]): string {
  return items.map((item) => `- ${item}`).join('\n');
}
