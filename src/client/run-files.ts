import type { RunFile } from '../protocol/run-files.js';
import type { SalClient } from './client.js';

/** A run's outputs and deliverables in path order, and why any output was not kept. */
export async function listRunFiles(client: SalClient, id: string): Promise<{ files: RunFile[]; warnings: string[] }> {
  const {
    items: files,
    outputs,
    warnings,
    next_offset,
  } = await client.query('occurrences.files', { occurrence_id: id });
  for (let offset = next_offset; offset !== null; ) {
    const page = await client.query('occurrences.files', { occurrence_id: id, offset, outputs });
    files.push(...page.items);
    offset = page.next_offset;
  }
  return { files, warnings };
}

/** The bytes of one of those files. */
export async function* readRunFile(client: SalClient, { artifact, path, size }: RunFile) {
  for (let offset = 0; offset < size; ) {
    const chunk = await client.query('artifacts.read', { artifact, path, offset });
    yield Buffer.from(chunk.data, 'base64');
    offset = chunk.next_offset < chunk.size ? chunk.next_offset : size;
  }
}
