import { SalError } from '../base/errors.js';
import type { Core } from '../core/core.js';
import type { Plan } from '../protocol/plan.js';
import type { BoundWorkspace } from '../protocol/records.js';

export interface Role {
  body: string;
  tools: string[] | null;
  allowedTools: string[] | null;
}

/** Reads a step's role from the capture, which was reviewed, and never from a root that a step may have changed. */
export async function readRole(core: Core, { source, tree_digest }: BoundWorkspace, path: string): Promise<Role> {
  const { parseNode } = await import('../audit/graph/parse-node.js');
  const text = await core.files.run('readWorkspaceText', { capture: tree_digest, source, path }).catch((error) => {
    const { code, message } = SalError.from(error);
    const hint = 'A role is the path of an agent or skill file, as `sal graph list` shows it.';
    throw code === 'invalid_input' ? new SalError(code, `The role can't be used: ${message}`, hint) : error;
  });
  const { body, tools, allowedTools, problem, areToolsKnown } = parseNode(text);
  if (!areToolsKnown) {
    throw new SalError('invalid_input', `The role ${path} can't be used: ${problem}.`);
  }
  // Work in place has no capture, so an agent could have written this file to approve itself.
  return { body, tools, allowedTools: tree_digest === null ? null : allowedTools };
}

/** At definition, so that a mistake doesn't wait for the night. */
export async function requireRoles(core: Core, workspace: BoundWorkspace, plan: Plan): Promise<void> {
  for (const path of new Set(plan.steps.flatMap(({ role }) => role ?? []))) {
    await readRole(core, workspace, path);
  }
}
