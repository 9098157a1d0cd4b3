import { spawn } from 'node:child_process';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { SalError } from '../../base/errors.js';
import { packageRoot } from '../../base/installation.js';
import { formatBytes } from '../../base/quantities.js';
import { readDiff } from '../../client/follow.js';
import { listRunFiles, readRunFile } from '../../client/run-files.js';
import { awaitStart, sshArguments, unattended } from '../../client/ssh.js';
import type { Gathered } from '../wire.js';
import type { WatchedHost } from './watched-host.js';

const mostBytes = 64 * 1024 * 1024;
const longestCommandMs = 120_000;

type Gatherers = {
  [Name in keyof Gathered]: (host: WatchedHost, params: Gathered[Name]['params']) => Promise<Gathered[Name]['result']>;
};

export const gatherers: Gatherers = {
  diff: async ({ client }, { occurrence_id }) =>
    (await collect(readDiff(client, occurrence_id), `sal diff ${occurrence_id}`)).toString(),

  files: ({ client }, { occurrence_id }) => listRunFiles(client, occurrence_id),

  file: async ({ client }, file) => (await collect(readRunFile(client, file), 'sal get')).toString('base64'),

  /** The graph is no part of the daemon, and a scan would hold this server up, so a command reads it. */
  async graph(host, { cwd }) {
    const output = await outputOf(host, ['--json', 'graph', 'export', `--cwd=${cwd}`]);
    const text = (await collect(output, 'sal graph export')).toString();
    if (!text.endsWith('\n')) {
      throw new SalError('internal', `The scan of ${cwd} did not finish.`, 'Try `sal graph scan` there.');
    }
    const document = JSON.parse(text);
    return document.error ? Promise.reject(SalError.fromRecord(document.error)) : document;
  },
};

async function collect(pieces: AsyncIterable<Buffer>, instead: string): Promise<Buffer> {
  const kept: Buffer[] = [];
  let size = 0;
  for await (const piece of pieces) {
    kept.push(piece);
    size += piece.length;
    if (size > mostBytes) {
      const message = `It is over ${formatBytes(mostBytes)}, which is too large for the page.`;
      throw new SalError('too_large', message, `Use \`${instead}\`.`);
    }
  }
  return Buffer.concat(kept);
}

async function outputOf({ remote, localState }: WatchedHost, args: string[]): Promise<Readable> {
  const options = { timeout: longestCommandMs };
  if (remote) {
    return (await awaitStart(spawn('ssh', sshArguments(remote, args, unattended), options), remote)).output;
  }
  const sal = [join(packageRoot, 'dist/cli/sal.cjs'), '--state', localState, ...args];
  return spawn(process.execPath, sal, { ...options, stdio: ['ignore', 'pipe', 'ignore'] }).on('error', () => {}).stdout;
}
