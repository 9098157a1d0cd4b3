import { SalError } from '../../base/errors.js';
import { bindingEnvironment } from '../../client/define-job.js';
import type { Action } from '../../client/outbox.js';
import type { Definition, DefinitionStatus } from '../../protocol/schedules.js';
import { definitionLines } from '../context-lines.js';
import type { Dashboard } from '../dashboard.js';
import type { Focus } from '../focus.js';
import { occurrencesOf, sessions, sources } from '../panes.js';
import { labelled } from '../text.js';
import { scheduleFrom, slotsPreview, timingFields } from '../timing.js';
import { always, ask, command, confirm, optionalNumber, showWhole } from './command.js';
import { keyField, maxStepsField, taskLines } from './jobs.js';
import { workFields, workFrom } from './work-fields.js';

const choices = sources.Schedules;
const nameField = { label: 'Name', hint: 'the name of the schedule' };
const sourceHint =
  'frozen, live, git:REF or in-place: frozen copies the directory now, live copies it for each run, and in-place works in it';

/** A run has a definition too, but its keys are for the run. */
const selected = ({ definition, occurrence }: Focus) => !occurrence && definition;
const changeable = (focus: Focus) => focus.definition?.status !== 'cancelled' && selected(focus);

function summary(definition: Definition) {
  return [labelled('Definition', definition.id), ...definitionLines(definition)];
}

async function define(ui: Dashboard, action: Action<'schedules.add' | 'schedules.create'>): Promise<void> {
  await ui.show('Schedules', { key: (await ui.send(action)).definition.id });
}

function switching(verb: 'Pause' | 'Resume', from: DefinitionStatus) {
  const word = verb === 'Pause' ? 'pause' : 'resume';
  return command({
    title: `${verb} a schedule`,
    shortcut: ['p', word],
    choices,
    target: (focus) => focus.definition?.status === from && selected(focus),
    run(ui, definition) {
      const { id: definition_id, name, revision, session_id } = definition;
      const action = { label: `${verb} ${name}`, params: { definition_id, revision }, session_id };
      confirm(ui, { ...action, method: `schedules.${word}` }, summary(definition));
    },
  });
}

export const scheduleCommands = [
  command({
    title: 'Add a schedule for a command or a plan',
    shortcut: ['S', 'new schedule'],
    target: always,
    run: (ui) =>
      ask(ui, {
        title: 'Add a schedule',
        fields: {
          name: nameField,
          ...workFields(ui),
          source: { label: 'Source', hint: sourceHint },
          ...timingFields(null),
          timing: { ...timingFields(null).timing, value: '' },
          onFailure: { label: 'On failure', options: ['hold', 'close'], hint: 'hold skips slots until you settle it' },
        },
        preview: slotsPreview,
        async submit(values) {
          const work = await workFrom(ui, values);
          if (values.source === '' && values.command !== '') {
            throw new SalError('invalid_input', `Give the Source of the command. It is ${sourceHint}.`);
          }
          const params = {
            ...work,
            name: values.name,
            source: values.source || undefined,
            schedule: scheduleFrom(values) ?? undefined,
            on_failure: values.onFailure as Definition['on_failure'],
            environment: bindingEnvironment(ui.host),
          };
          await define(ui, { label: `Add the schedule ${values.name}`, method: 'schedules.add', params });
        },
      }),
  }),

  command({
    title: "Capture a session's task as a template",
    choices: sessions,
    target: ({ task, definition }) => task?.state === 'pending' && !definition && task,
    run: (ui, task) =>
      ask(ui, {
        title: 'Capture a template',
        body: taskLines(task),
        fields: { name: nameField, ...timingFields(null), maxSteps: maxStepsField },
        preview: slotsPreview,
        async submit(values) {
          const { id: task_id, revision, session_id } = task;
          const params = {
            task_id,
            revision,
            name: values.name || undefined,
            schedule: scheduleFrom(values) ?? undefined,
            max_steps: optionalNumber(values.maxSteps),
            environment: bindingEnvironment(ui.host),
          };
          await define(ui, {
            label: `Capture ${values.name || task_id}`,
            method: 'schedules.create',
            params,
            session_id,
          });
        },
      }),
  }),

  command({
    title: 'Run a key now',
    shortcut: ['t', 'run now'],
    choices,
    target: changeable,
    run(ui, definition) {
      const { id: definition_id, name, revision, session_id } = definition;
      ask(ui, {
        title: `Run ${name} now`,
        body: summary(definition),
        fields: { key: keyField() },
        submit: ({ key }) =>
          ui.send({
            label: `Run ${name}`,
            method: 'schedules.run',
            params: { definition_id, revision, key },
            session_id,
          }),
      });
    },
  }),

  command({
    title: 'Revise timing or state',
    shortcut: ['e', 'revise'],
    choices,
    target: changeable,
    run(ui, definition) {
      const { id: definition_id, name, revision, session_id, schedule, status } = definition;
      const state = {
        label: 'State',
        value: status,
        options: ['active', 'paused', 'cancelled'],
        hint: 'cancelled is for good',
      };
      ask(ui, {
        title: `Revise ${name}`,
        body: summary(definition),
        fields: { ...timingFields(schedule), state },
        preview: (values) => (values.state === 'active' ? slotsPreview(values, schedule) : null),
        async submit(values) {
          const changes = { schedule: scheduleFrom(values, schedule), status: values.state as DefinitionStatus };
          const params = { definition_id, revision, ...changes };
          await ui.send({ label: `Revise ${name}`, method: 'schedules.update', params, session_id });
        },
      });
    },
  }),

  switching('Pause', 'active'),
  switching('Resume', 'paused'),

  command({
    title: 'List the occurrences of a schedule',
    shortcut: ['o', 'occurrences'],
    choices,
    target: selected,
    run: (ui, definition) => ui.show('Runs', { source: occurrencesOf(definition) }),
  }),

  command({
    title: 'Inspect a definition and its template',
    shortcut: ['i', 'inspect'],
    choices,
    target: selected,
    async run(ui, { id }) {
      const { definition, binding } = await ui.host.client.query('schedules.inspect', { definition_id: id });
      showWhole(ui, `The template of ${definition.name}`, summary(definition), {
        schedule: definition.schedule,
        binding,
      });
    },
  }),
];
