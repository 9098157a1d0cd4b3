import { requireRevision } from '../../base/errors.js';
import * as z from '../../base/zod.js';
import type { Core } from '../../core/core.js';
import type { Call, Handlers } from '../../core/handlers.js';
import { captureOptions } from '../../core/required-files.js';
import { defaultName } from '../../drafts/jobs.js';
import { differences } from '../../drafts/scope.js';
import { createSession, getSession, sourceDirectory } from '../../drafts/sessions.js';
import { bindingChoices } from '../../protocol/jobs.js';
import type { Delivery } from '../../protocol/method.js';
import type { Defined, Definition, Schedule, scheduleMethods } from '../../protocol/schedules.js';
import { unboundTask } from '../job-handlers.js';
import { damageRefusal } from './damage.js';
import {
  createDefinition,
  getDefinition,
  requireFreeName,
  requireNotCancelled,
  type StoredDefinition,
  templateOf,
} from './definitions.js';
import { changeLineage, planFileFields } from './lineages.js';
import { firstSight, settleTiming } from './new-timing.js';
import { supersede } from './revisions.js';
import { makeTemplate, type TemplateRequest, templateChanges } from './templates.js';
import { timingWarnings } from './timing-warnings.js';
import { definitionRecords, definitionView } from './views.js';

type TemplateMethods = Pick<typeof scheduleMethods, 'schedules.create' | 'schedules.add' | 'schedules.replace'>;

const changesShown = 64;
const damagedTemplateChange = 'The template was damaged, so what you left out has its default.';

/** Each checks all that it can before the capture, and again in the commit. */
export function templateHandlers(core: Core): Handlers<TemplateMethods> {
  /** The slow part of defining a schedule. `timing` settles the timing anew, so that it counts from the commit. */
  async function prepare(call: Call, name: string, request: TemplateRequest, schedule?: Schedule | null) {
    const timing = () => schedule && settleTiming(core, { name, source: request.source }, schedule);
    const sight = await firstSight(core, request.cwd, timing());
    const { template, warnings } = await makeTemplate(core, request, captureOptions(call));
    return { template, timing, seen: sight.seen, warnings: [...sight.warnings, ...warnings] };
  }

  return {
    async 'schedules.create'(
      { task_id, revision, name: given, schedule, source, on_failure, on_interrupt, ...rest },
      call,
    ) {
      const { plan, session_id } = unboundTask(core, call, task_id, revision);
      const name = given ?? defaultName(plan);
      requireFreeName(core, name);
      const request = {
        cwd: getSession(core, session_id).cwd,
        plan,
        source,
        on_failure,
        on_interrupt,
        choices: choicesIn(rest),
      };
      const { template, timing, seen, warnings } = await prepare(call, name, request, schedule);
      return call.commit(() => {
        unboundTask(core, call, task_id, revision);
        const fields = { name, session_id, template, seen, schedule: timing() ?? null };
        return defined(core, described(core, createDefinition(core, fields), rest), warnings);
      });
    },

    async 'schedules.add'({ cwd: given, plan, name, schedule, source, on_failure, on_interrupt, ...rest }, call) {
      requireFreeName(core, name);
      const cwd = await sourceDirectory(core, given);
      const request = { cwd, plan, source, on_failure, on_interrupt, choices: choicesIn(rest) };
      const { template, timing, seen, warnings } = await prepare(call, name, request, schedule);
      return call.commit(() => {
        const fields = { name, session_id: createSession(core, cwd), template, seen, schedule: timing() ?? null };
        return defined(core, described(core, createDefinition(core, fields), rest), warnings);
      });
    },

    async 'schedules.replace'(params, call) {
      const { definition_id, revision, cwd, plan, schedule, source, on_failure, on_interrupt, dry_run, ...rest } =
        params;
      const earlier = controlDefinition(core, call, { definition_id, revision });
      if (earlier.damaged.includes('schedule') && schedule === undefined) {
        throw damageRefusal(earlier);
      }
      const before = definitionView(core, earlier);
      const { expect_ms = before.expect_ms, keep = before.keep } = rest;
      const request = {
        cwd: await sourceDirectory(core, cwd ?? before.cwd),
        plan: plan ?? templateOf(earlier).binding.plan,
        source: source ?? before.source,
        on_failure: on_failure ?? before.on_failure,
        on_interrupt: on_interrupt ?? before.on_interrupt,
        choices: {
          ...(earlier.template?.choices ?? z.object(bindingChoices).parse({})),
          ...choicesIn(rest),
          path_targets: earlier.template?.binding.path_targets,
        },
      };
      // A watch that stays must suit the new source, and begins afresh in another directory.
      const isWatchMoved =
        before.schedule?.kind === 'watch' && (request.cwd !== before.cwd || request.source !== before.source);
      const given = schedule === undefined && isWatchMoved ? before.schedule : schedule;
      const { template, timing, seen, warnings } = await prepare(call, earlier.name, request, given);
      return call.commit(() => {
        const retired = controlDefinition(core, call, { definition_id: earlier.id, revision: earlier.revision });
        const after = given === undefined ? retired.schedule : (timing() ?? null);
        const changes = [
          ...(retired.template ? templateChanges(retired.template, template) : [damagedTemplateChange]),
          ...differences('schedule', retired.schedule, after),
          ...differences('', { expect_ms: before.expect_ms, keep: before.keep }, { expect_ms, keep }),
        ];
        const present = dry_run ? retired : supersede(core, retired, template, { schedule: after, seen });
        if (!dry_run) {
          described(core, present, rest);
          // The next sync of a file that declares it must look at it again.
          changeLineage(core, present.lineage_id, {
            entry_digest: null,
            timing_digest: schedule === undefined ? undefined : null,
          });
        }
        return {
          ...defined(core, { ...present, template, schedule: after }, warnings),
          changes: changes.slice(0, changesShown),
        };
      });
    },
  };
}

/** A definition that the caller may change, at the revision that the caller saw, if it names one. */
export function controlDefinition(core: Core, call: Call, target: { definition_id: string; revision?: number }) {
  const definition = getDefinition(core, target.definition_id);
  call.control(definition.session_id);
  requireRevision('schedule', definition, target.revision ?? definition.revision);
  requireNotCancelled(definition);
  return definition;
}

type Description = Partial<Pick<Definition, 'expect_ms' | 'keep' | 'plan_file'>>;

function choicesIn<Rest extends Delivery & Description>(rest: Rest) {
  const { request_id, takeover, controller, epoch, expect_ms, keep, plan_file, ...choices } = rest;
  return choices;
}

function described(
  core: Core,
  definition: StoredDefinition,
  { expect_ms, keep, plan_file }: Description,
): StoredDefinition {
  changeLineage(core, definition.lineage_id, { expect_ms, keep, ...planFileFields(plan_file) });
  return definition;
}

function defined(core: Core, { id, template, schedule }: StoredDefinition, warnings: string[]): Defined {
  const isUnheard = schedule && template?.on_failure === 'hold' && !core.settings.current.notify.command;
  const unheard =
    'No notification is set, so a failed run would hold this schedule up unnoticed. ' +
    'Set one with `sal config set notify.command COMMAND`.';
  return {
    ...definitionRecords(core, id),
    warnings: [...timingWarnings(schedule), ...warnings, ...(isUnheard ? [unheard] : [])],
  };
}
