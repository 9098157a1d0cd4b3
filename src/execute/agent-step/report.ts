import { messageOf } from '../../base/errors.js';
import { Halt } from '../../runs/halt.js';
import { writeRootFile } from '../agents/root-files.js';
import type { Run } from '../run.js';

/** Makes an agent's answer the plan's `report`. It follows no link, since the agent may have put one there. */
export async function writeReport({ root, secrets }: Run, path: string, answer: string): Promise<void> {
  await writeRootFile(root.path, path, `${secrets.mask(answer).trim()}\n`).catch((error) => {
    throw Halt.for('deliverable_missing', `The answer could not be written to ${path}: ${messageOf(error)}.`);
  });
}
