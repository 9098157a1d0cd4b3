import { posix, resolve } from 'node:path';
import { SalError } from '../base/errors.js';
import { printable } from '../base/printable.js';
import { formatBytes, formatCount } from '../base/quantities.js';
import { listRunFiles, readRunFile } from '../client/run-files.js';
import { table } from '../display/format.js';
import type { RunFile } from '../protocol/run-files.js';
import { isWithin } from '../workspace/file-names.js';
import type { Context } from './context.js';
import { outputWriter } from './follow-run.js';
import { usageError } from './options.js';
import { saveFiles } from './save-files.js';

/** With --json a file is held whole, twice over. */
const largestJsonBytes = 64 * 1024 * 1024;

export async function getFiles(cli: Context, id: string, typed: string | undefined, { out }: { out?: string }) {
  if (out === '') {
    throw usageError('--out is empty.', 'Name a directory.');
  }
  const { files: all, warnings } = await listRunFiles(cli.client, id);
  cli.warn(warnings);
  const path = typed && posix.normalize(typed).replace(/\/$/, '');
  const files = all.filter((file) => path === undefined || path === '.' || isWithin(path, file.path));
  const [first] = files;
  if (path !== undefined && !first) {
    const message = `${id} has no output or deliverable ${JSON.stringify(typed)}.`;
    throw new SalError('not_found', message, `\`sal get ${id}\` lists them.`);
  }
  if (out !== undefined) {
    const directory = resolve(out);
    await saveFiles(directory, files, (file) => readRunFile(cli.client, file));
    cli.print({ files, directory, warnings }, () =>
      printable(first ? `Saved ${formatCount(files.length, 'file')} in ${directory}.` : describeNone(id)),
    );
  } else if (path === undefined) {
    const rows = files.map((file) => [file.kind, formatBytes(file.size), file.path]);
    cli.print({ files, warnings }, () => (first ? table(['KIND', 'SIZE', 'PATH'], rows) : printable(describeNone(id))));
  } else if (first?.path === path) {
    await printFile(cli, first);
  } else {
    throw usageError(`${JSON.stringify(typed)} is a directory.`, 'Name a file in it, or save it with --out DIR.');
  }
}

function describeNone(id: string): string {
  return `${id} has no stored outputs or deliverables. Only files that match the plan's \`outputs\`, or --output, are kept.`;
}

async function printFile(cli: Context, file: RunFile): Promise<void> {
  if (cli.json && file.size > largestJsonBytes) {
    const message = `${file.path} has ${formatBytes(file.size)}, which is too much to print as JSON.`;
    throw new SalError('too_large', message, 'Leave out --json, or save it with --out DIR.');
  }
  const pieces: Buffer[] = [];
  const write = cli.json ? (bytes: Buffer) => pieces.push(bytes) : outputWriter();
  for await (const bytes of readRunFile(cli.client, file)) {
    await write(bytes);
  }
  if (cli.json) {
    cli.print({ file: { ...file, data: Buffer.concat(pieces).toString('base64') } }, String);
  }
}
