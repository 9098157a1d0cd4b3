import { SalError } from '../../base/errors.js';
import { isUndecided } from '../../client/courier.js';
import { createSession, createTask, jobCreation } from '../../client/define-job.js';
import type { PlanInput } from '../../protocol/plan.js';
import type { Job, Task } from '../../protocol/records.js';
import type { Dashboard } from '../dashboard.js';
import { sessions, sources } from '../panes.js';
import { labelled } from '../text.js';
import { always, ask, command, confirm, optionalNumber, recordLines, showWhole } from './command.js';
import { workFields, workFrom } from './work-fields.js';

export const maxStepsField = { label: 'Max steps', hint: 'optional: grant at most this many steps' };

const nameField = { label: 'Name', hint: 'optional: the name shown in lists' };

function jobLines({ id, revision, state, binding_digest }: Job) {
  return [labelled('Job', `${id} · ${state} · revision ${revision}`), labelled('Binding', binding_digest)];
}

export function taskLines({ id, revision, plan }: Task) {
  return [labelled('Task', `${id} · revision ${revision}`), [], ...recordLines(plan)];
}

async function bind(ui: Dashboard, task: Task, { name, maxSteps }: Record<'name' | 'maxSteps', string>) {
  const { job } = await ui.send(
    jobCreation(ui.host, task, { name: name || undefined, max_steps: optionalNumber(maxSteps) }),
  );
  await ui.show('Jobs', { key: job.id });
}

/** Each step needs the reply to the one before, so the outbox can't finish this alone and the form is kept. */
async function prepareTask({ host }: Dashboard, plan: PlanInput, session: string | { cwd: string }): Promise<Task> {
  try {
    await host.client.hello();
    const id = typeof session === 'string' ? session : (await createSession(host, session.cwd)).id;
    return await createTask(host, id, plan);
  } catch (error) {
    const hint = 'Press Enter again when it is back.';
    throw isUndecided(error) ? new SalError('unreachable', 'The daemon is away, so no job was created.', hint) : error;
  }
}

export const jobCommands = [
  command({
    title: 'Create a job from a command or a plan',
    shortcut: ['N', 'new job'],
    target: always,
    run(ui, _, { session, task }) {
      const empty = task ? undefined : session;
      ask(ui, {
        title: 'Create a job. It stays idle until it is triggered',
        fields: { name: nameField, ...workFields(ui, empty?.cwd), maxSteps: maxStepsField },
        async submit(values) {
          const { plan, cwd } = await workFrom(ui, values);
          await bind(ui, await prepareTask(ui, plan, empty?.cwd === cwd ? empty.id : { cwd }), values);
        },
      });
    },
  }),

  command({
    title: "Create a job from a session's task",
    shortcut: ['b', 'bind as a job'],
    choices: sessions,
    target: ({ task, definition }) => task?.state === 'pending' && task.job_id === null && !definition && task,
    run: (ui, task) =>
      ask(ui, {
        title: 'Create a job. It stays idle until it is triggered',
        body: taskLines(task),
        fields: { name: nameField, maxSteps: maxStepsField },
        submit: (values) => bind(ui, task, values),
      }),
  }),

  command({
    title: 'Trigger a job',
    shortcut: ['t', 'trigger'],
    choices: sources.Jobs,
    target: ({ job }) => job?.state === 'idle' && job,
    run(ui, job, { task }) {
      const { id: job_id, name, revision, session_id } = job;
      ask(ui, {
        title: `Trigger ${name}`,
        body: [...jobLines(job), ...(task ? taskLines(task) : [])],
        fields: { key: keyField() },
        submit: ({ key }) =>
          ui.send({ label: `Trigger ${name}`, method: 'jobs.run', params: { job_id, revision, key }, session_id }),
      });
    },
  }),

  command({
    title: "Inspect a job's whole binding",
    shortcut: ['i', 'inspect'],
    choices: sources.Jobs,
    target: ({ job }) => job,
    async run(ui, { id }) {
      const { job, binding } = await ui.host.client.query('jobs.inspect', { job_id: id });
      showWhole(ui, `The binding of ${job.name}`, jobLines(job), binding);
    },
  }),

  command({
    title: 'Cancel a job',
    shortcut: ['x', 'cancel'],
    choices: sources.Jobs,
    target: ({ job, occurrence }) => (job?.state === 'idle' || occurrence?.resolved_at === null) && job,
    run(ui, job) {
      const { id: job_id, name, revision, session_id } = job;
      confirm(
        ui,
        { label: `Cancel ${name}`, method: 'jobs.cancel', params: { job_id, revision }, session_id },
        jobLines(job),
      );
    },
  }),
];

export function keyField() {
  return { label: 'Key', value: `ui-${new Date().toISOString()}`, hint: 'names this one run; a key never runs twice' };
}
