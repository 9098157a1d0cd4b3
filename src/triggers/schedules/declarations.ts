// Schedules that a file declares. The command line reads the file, and sends each entry that has changed.

import { requireRevision, SalError } from '../../base/errors.js';
import { realPath } from '../../base/state-paths.js';
import type { Core } from '../../core/core.js';
import type { Call, Handlers } from '../../core/handlers.js';
import { captureOptions } from '../../core/required-files.js';
import { differences } from '../../drafts/scope.js';
import { createSession, sourceDirectory } from '../../drafts/sessions.js';
import type { Declaration, DeclaredChange, declarationMethods, Schedule } from '../../protocol/schedules.js';
import { isStuck } from '../../runs/life/states.js';
import { isAdmitted } from '../../runs/store.js';
import {
  createDefinition,
  getDefinition,
  requireNotCancelled,
  type StoredDefinition,
  type Template,
} from './definitions.js';
import { changeLineage, type Lineage, lineageOf, planFileFields } from './lineages.js';
import { readMoment } from './moment.js';
import { firstSight, settleTiming } from './new-timing.js';
import { holderOf } from './reservations.js';
import { revise, supersede } from './revisions.js';
import { makeTemplate, type TemplateRequest } from './templates.js';
import { timingWarnings } from './timing-warnings.js';

export function declarationHandlers(core: Core): Handlers<typeof declarationMethods> {
  return {
    'schedules.declared'({ file }) {
      const files = core.ledger.all<{ path: string }>(
        'SELECT DISTINCT declared_in AS path FROM lineages WHERE declared_in IS NOT NULL',
      );
      const sql = `SELECT definitions.id, name, entry_digest
                   FROM lineages JOIN definitions ON lineage_id = lineages.id AND status <> 'cancelled'
                   WHERE declared_in IN (SELECT value FROM json_each(?)) ORDER BY seq`;
      const paths = files.map(({ path }) => path).filter((path) => isSameFile(path, file));
      const ofFollowers = `SELECT name, follows FROM definitions WHERE follows IS NOT NULL AND status <> 'cancelled'`;
      return { items: core.ledger.all(sql, JSON.stringify(paths)), followers: core.ledger.all(ofFollowers) };
    },

    'schedules.declare': (declaration, call) => declare(core, call, declaration),
  };
}

/** A file is also reached through links, which may come to lead elsewhere, as the `current` of a deployment does. */
function isSameFile(declared: string | null, file: string): boolean {
  return declared !== null && (declared === file || realPath(declared) === realPath(file));
}

async function declare(
  core: Core,
  call: Call,
  declaration: Declaration,
): Promise<{ change: DeclaredChange; warnings: string[] }> {
  const { name, file, dry_run, entry_digest, timing_digest, expect_ms = null, keep = null } = declaration;
  const earlier = findDeclared(core, declaration);
  const lineage = earlier && lineageOf(core, earlier.lineage_id);
  const request = await templateRequest(core, declaration, earlier);
  const ofTemplate = earlier ? templateDifferences(earlier.template, request) : [];
  const isRetimed = lineage?.timing_digest !== timing_digest || earlier?.damaged.includes('schedule');
  const isWatchMoved =
    declaration.schedule?.kind === 'watch' && ofTemplate.some((change) => /^(cwd|source) /.test(change));
  const hasPassed = isRetimed && isPast(core, declaration.schedule);
  const timing = () => (isRetimed || isWatchMoved ? timingOf(core, declaration, hasPassed) : undefined);
  const sight = await firstSight(core, request.cwd, timing());
  const made = !earlier || ofTemplate.length > 0 ? await makeTemplate(core, request, captureOptions(call)) : undefined;

  return call.commit(() => {
    const present = findDeclared(core, declaration);
    if (earlier) {
      call.control(earlier.session_id);
      requireNotCancelled(getDefinition(core, earlier.id));
      requireRevision('schedule', present ?? earlier, earlier.revision);
    }
    const schedule = inRhythm(present?.schedule, timing(), declaration);
    const ofTiming = present && schedule !== undefined ? differences('schedule', present.schedule, schedule) : [];
    const ofLineage = lineage
      ? differences('', { expect_ms: lineage.expect_ms, keep: lineage.keep }, { expect_ms, keep })
      : [];
    const lesser = ofTiming.length > 0 ? 'retime' : ofLineage.length > 0 ? 'update' : null;
    const action = earlier ? (made ? 'replace' : lesser) : 'add';
    const standing = present && action ? standingWarnings(core, present) : [];
    if (!dry_run) {
      const change = ofTiming.length > 0 || isWatchMoved || !earlier ? { schedule, seen: sight.seen } : {};
      const lineageId = carryOut(core, name, earlier && present, made?.template, change);
      const said: Partial<Lineage> = {
        declared_in: lineage?.declared_in ?? file,
        entry_digest,
        timing_digest,
        expect_ms,
        keep,
      };
      changeLineage(core, lineageId, { ...said, ...planFileFields(declaration.plan_file) });
    }
    const passed = hasPassed ? ['Its time has passed, so it runs only when asked.'] : [];
    return {
      change: { name, action, differences: [...ofTemplate, ...ofTiming, ...ofLineage].slice(0, 64) },
      warnings: [...standing, ...passed, ...timingWarnings(schedule), ...sight.warnings, ...(made?.warnings ?? [])],
    };
  });
}

/** Adds, replaces or retimes the schedule. Returns the id of its lineage. */
function carryOut(
  core: Core,
  name: string,
  present: StoredDefinition | undefined,
  template: Template | undefined,
  change: Partial<Pick<StoredDefinition, 'schedule' | 'seen'>>,
): string {
  if (!present) {
    const fields = { name, template: template as Template, ...change, schedule: change.schedule ?? null };
    const session_id = createSession(core, fields.template.binding.workspace.source);
    return createDefinition(core, { ...fields, session_id }).lineage_id;
  }
  if (template) {
    supersede(core, present, template, change);
  } else if (change.schedule !== undefined) {
    revise(core, present, change);
  }
  return present.lineage_id;
}

/** The schedule of this name, which must be the file's own. */
function findDeclared(core: Core, { name, file }: Declaration): StoredDefinition | undefined {
  const row = core.ledger.get<{ id: string }>(
    `SELECT id FROM definitions WHERE name = ? AND status <> 'cancelled'`,
    name,
  );
  const definition = row && getDefinition(core, row.id);
  const owner = definition && lineageOf(core, definition.lineage_id).declared_in;
  if (owner !== undefined && !isSameFile(owner, file)) {
    const message = `The name ${JSON.stringify(name)} belongs to a schedule that ${owner ? `${owner} declares` : 'was added by hand'}.`;
    throw new SalError('conflict', message, 'Choose another name, or cancel that schedule.');
  }
  return definition;
}

async function templateRequest(
  core: Core,
  declaration: Declaration,
  earlier?: StoredDefinition,
): Promise<TemplateRequest> {
  const { plan, source, on_failure, on_interrupt, max_steps, compact, allow, daily_cap, environment } = declaration;
  const choices = {
    max_steps,
    compact,
    allow,
    daily_cap,
    environment,
    path_targets: earlier?.template?.binding.path_targets,
  };
  return { cwd: await sourceDirectory(core, declaration.cwd), plan, source, on_failure, on_interrupt, choices };
}

/** The caller's PATH and locale, and what the directory holds, are no part of a file. */
function templateDifferences(template: Template | null, request: TemplateRequest): string[] {
  const declared = ({
    choices: { environment, path_targets, ...choices },
    on_interrupt = 'hold',
    ...rest
  }: TemplateRequest) => ({
    ...rest,
    ...choices,
    on_interrupt,
  });
  if (!template) {
    return ['Its template was damaged.'];
  }
  const { binding, ...policies } = template;
  return differences(
    '',
    declared({ ...policies, cwd: binding.workspace.source, plan: binding.plan }),
    declared(request),
  );
}

/** An interval of the same length keeps its rhythm, unless the file gives an anchor. */
function inRhythm(
  present: Schedule | null | undefined,
  wanted: Schedule | null | undefined,
  { schedule: given }: Declaration,
) {
  const isUnanchored = given?.kind === 'interval' && given.anchor === undefined;
  const isAlike = present?.kind === 'interval' && wanted?.kind === 'interval' && present.every_ms === wanted.every_ms;
  return isUnanchored && isAlike ? { ...wanted, anchor: present.anchor } : wanted;
}

/** What a change of the file doesn't undo. */
function standingWarnings(core: Core, present: StoredDefinition): string[] {
  const holder = holderOf(core, present);
  return [
    ...(present.status === 'paused' ? ['It stays paused until `sal schedules resume`.'] : []),
    ...(holder && isAdmitted(holder) && isStuck(holder)
      ? [`It stays held until you settle ${holder.id}, as with \`sal cancel\`.`]
      : []),
  ];
}

function timingOf(core: Core, declaration: Declaration, hasPassed?: boolean): Schedule | null {
  const { schedule, dry_run, leader_is_declared } = declaration;
  if (!schedule || hasPassed) {
    return null;
  }
  // In a dry run, the same file has yet to add or change the schedule that this one follows.
  return dry_run && leader_is_declared ? schedule : settleTiming(core, declaration, schedule);
}

/** A file outlives the times in it, and must still be able to set up a new host. */
function isPast({ clock }: Core, schedule: Schedule | null): boolean {
  return schedule?.kind === 'once' && readMoment(schedule.at, schedule.timezone, clock.now()) <= clock.now();
}
