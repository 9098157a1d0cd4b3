import { SalError } from '../../base/errors.js';
import { typedPath } from '../../base/state-paths.js';
import { validate } from '../../base/validation.js';
import { readPlan } from '../../client/read-plan.js';
import { type PlanInput, plan as planSchema } from '../../protocol/plan.js';
import type { Dashboard } from '../dashboard.js';

/** The fields that say what to run, and where. */
export function workFields({ host: { remote } }: Dashboard, cwd = remote ? '' : process.cwd()) {
  return {
    command: { label: 'Command', hint: 'a line for /bin/sh; or leave it empty, and give a plan file' },
    check: { label: 'Check', hint: 'optional: a command that must pass for the run to succeed' },
    file: { label: 'Plan file', hint: `in place of a command: JSON or YAML${remote ? ', on this machine' : ''}` },
    cwd: {
      label: 'Directory',
      value: cwd,
      hint: remote ? `an absolute path on ${remote.host}` : 'the directory to work on',
    },
  };
}

export async function workFrom(ui: Dashboard, values: Record<'command' | 'check' | 'file' | 'cwd', string>) {
  const { command, check, file, cwd } = values;
  if ((command === '') === (file === '')) {
    throw new SalError('invalid_input', 'Give either a command or a plan file.');
  }
  const written = file === '' ? { steps: [{ key: 'run', command }] } : await readPlan(typedPath(file));
  const plan: PlanInput =
    check === '' ? written : { ...written, acceptance: [written.acceptance ?? [], { command: check }].flat() };
  validate(planSchema, plan, 'plan');
  return { plan, cwd: ui.host.remote ? cwd : typedPath(cwd) };
}
