// Every reason that a run can have. The CLI loads this file, so it imports nothing.

/** What the commands that get a run going again may name. */
export interface RemedySubject {
  id: string;
  task_id: string | null;
  definition_id: string | null;
  approval_id?: string;
  effect_id?: string;
  /** An argument for `--extend` that would get past a limit. */
  extension?: string;
  /** False if nothing is left that `continue` could go on from. */
  canGoOn?: boolean;
}

interface Entry {
  state: 'failed' | 'blocked' | 'waiting' | 'skipped' | 'cancelled';
  /** What the reason means. A run's own message says more where more is known. */
  message: string;
  /** The commands that settle it, besides `sal cancel`. */
  remedies(subject: RemedySubject): string[];
}

const verbs =
  (...names: string[]) =>
  ({ id }: RemedySubject) =>
    names.map((name) => `sal ${name} ${id}`);

const goOnOrAfresh = verbs('logs', 'continue', 'retry');
const afresh = verbs('logs', 'retry');

const pastLimitOr =
  (otherwise: Entry['remedies']): Entry['remedies'] =>
  (run) =>
    run.extension ? [`sal continue ${run.id} --extend ${run.extension}`] : otherwise(run);

const failed = (message: string, remedies = goOnOrAfresh) => ({ state: 'failed', message, remedies }) as const;
const blocked = (message: string, remedies = goOnOrAfresh) => ({ state: 'blocked', message, remedies }) as const;

export const reasons = {
  setup_failed: failed('Setup did not exit with 0.'),
  when_failed: failed('The `when` condition exited with neither 0 nor 1.'),
  step_failed: failed('A step did not exit with 0.'),
  timeout: failed('A command or an agent outlasted its timeout.'),
  out_of_memory: failed('An attempt needed more memory than its limit.', pastLimitOr(goOnOrAfresh)),
  out_of_disk: failed('An attempt passed its disk limit, or was about to fill the disk.', pastLimitOr(goOnOrAfresh)),
  incomplete: failed('A step has not completed.'),
  check_failed: failed('A check did not pass on the result.'),
  deliverable_missing: failed('A deliverable is not in the result.'),
  protected_changed: failed('A path changed that `protect` or `only` guards.'),
  agent_not_started: failed("The agent's program could not be started."),
  agent_crashed: failed('The agent exited in the middle of its work.'),
  agent_hung: failed('The agent stopped answering.'),
  agent_protocol: failed('The agent broke the protocol.'),
  agent_login: failed('The agent needs a login.'),
  agent_quota: failed('The agent met a rate limit, or its allowance is spent.'),
  agent_refused: failed('The agent refused the work.'),
  agent_error: failed('The agent reported an error.'),
  agent_unfinished: failed("The agent's last turn was cut short."),
  approval_denied: failed('Leave to publish was denied, or expired.'),
  not_published: failed('The connector did not publish the result.', afresh),

  interrupted: blocked('The daemon stopped during an attempt, which may have done part of its work.'),
  limit: blocked('A limit or the step bound is spent.', pastLimitOr(goOnOrAfresh)),
  scope_changed: blocked('The plan, or a setting that the job uses, differs from what was bound.', (run) =>
    run.task_id ? afresh(run) : [`sal schedules replace ${run.definition_id}`],
  ),
  provisioning: blocked('The root could not be made.', (run) => (run.task_id ? goOnOrAfresh : verbs('continue'))(run)),
  root_changed: blocked('The root differs from what the last attempt left.'),
  result_unsaved: blocked('The result is too large, or has a file that cannot be saved.'),
  processes_survive: blocked('A process outlasted SIGKILL.'),
  executor_unavailable: blocked('The sandbox does not work on this host.'),
  secret_missing: blocked('A secret that the plan names is not set.'),
  role_unreadable: blocked("The file of a step's role cannot be read."),
  internal_error: blocked('sal met a fault of its own.'),
  outcome_unknown: blocked('A connector may have published.', ({ id, effect_id = id }) => [
    `sal logs ${id}`,
    `sal effects resolve ${effect_id} --happened`,
    `sal effects resolve ${effect_id} --not-happened`,
  ]),
  restored: blocked('It was unresolved in a backup that was restored, and may have run since.', (run) =>
    verbs('logs', ...(run.canGoOn === false ? [] : ['continue']), ...(run.task_id ? ['retry'] : []))(run),
  ),

  approval: {
    state: 'waiting',
    message: 'A person must approve or deny an operation.',
    remedies: ({ approval_id }) =>
      approval_id
        ? ['inspect', 'approve', 'deny'].map((verb) => `sal approvals ${verb} ${approval_id}`)
        : ['sal approvals list'],
  },
  review: {
    state: 'waiting',
    message: "The plan has no acceptance check, so a person must review the agent's work.",
    remedies: ({ id }) => [`sal diff ${id}`, `sal accept ${id}`, `sal continue ${id} --text TEXT`],
  },

  retry: {
    state: 'waiting',
    message: 'A step failed, and is tried again after a delay.',
    remedies: verbs('logs', 'continue'),
  },
  quota: {
    state: 'waiting',
    message: "The agent's quota is spent, and it goes on once that has reset.",
    remedies: verbs('logs', 'continue'),
  },

  when: { state: 'skipped', message: 'The `when` condition exited with 1.', remedies: verbs() },
  discarded: { state: 'cancelled', message: 'Cancelled, and its root given up.', remedies: verbs() },
} as const satisfies Record<string, Entry>;

export type Reason = keyof typeof reasons;

/** The reasons that belong to a state. */
export type ReasonOf<State extends Entry['state']> = {
  [Name in Reason]: (typeof reasons)[Name]['state'] extends State ? Name : never;
}[Reason];

export function isFailure(reason: Reason): reason is ReasonOf<'failed'> {
  return reasons[reason].state === 'failed';
}

/** A reason that a newer build wrote gets the usual remedies. */
export function remediesFor(reason: string | null, subject: RemedySubject): string[] {
  const known: Partial<Record<string, Entry>> = reasons;
  return (known[reason ?? '']?.remedies ?? goOnOrAfresh)(subject);
}
