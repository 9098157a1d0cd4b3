import { SalError } from '../base/errors.js';
import type { PlanInput } from '../protocol/plan.js';

const commandFields = ['command', 'fill', 'setup', 'when', 'env'];
const pathFields = [
  'cwd',
  'deliverables',
  'protect',
  'exclude',
  'path',
  'key_files',
  'carry',
  'outputs',
  'only',
  'locks',
];
export const planFieldTypes = {
  text: [...commandFields, ...pathFields, 'key', 'checks', 'objective', 'constraints'],
  prose: ['objective', 'constraints'],
  commands: ['command', 'fill', 'setup', 'when'],
  numbers: ['version', 'timeout_ms', 'max_turns', 'limits', 'attempts', 'on_exit', 'priority'],
};

/** A plan file as it is written. The daemon checks it. */
export async function readPlan(file: string): Promise<PlanInput> {
  const { isMapping, readDocument, withoutNulls } = await import('../base/documents.js');
  const plan = await readDocument(file, planFieldTypes);
  if (!isMapping(plan)) {
    const message = `${file} is not a plan: it must be a mapping with \`steps\`.`;
    throw new SalError('invalid_input', message, '`sal init` writes an example.');
  }
  return withoutNulls(plan) as PlanInput;
}
