import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { isMac } from '../base/platform.js';
import { providePrivateDirectory } from '../base/state-paths.js';
import { removeTree } from '../storage/removal.js';
import { type Confinement, listedPaths, type SandboxRules } from './confinement.js';
import { OutputPipes } from './output-pipes.js';
import { describeExit, runProcess } from './run-process.js';
import { inSeatbelt } from './seatbelt.js';

/** It prints a word for each thing that it could do. A signal of 0 only asks whether one could be sent. */
const script = `exec 2>/dev/null
cat "$1/hidden/file" && echo read
(: >"$1/readable/new") && echo wrote
kill -0 "$2" && echo signalled
(: <>"/dev/tcp/127.0.0.1/$3") && echo connected
cat "$1/readable/file" && (: >"$TMPDIR/new") && echo works`;

const escapes = {
  read: 'read a hidden file',
  wrote: 'write outside its root',
  signalled: 'signal a process outside the sandbox',
  connected: 'reach the network',
};

/** Throws unless a command under these rules is refused what they forbid. It tries files and a port of its own. */
export async function probeSeatbelt(rules: SandboxRules, given: Confinement | undefined, timeoutMs: number) {
  if (!isMac) {
    throw new Error('it runs only on macOS.');
  }
  const missing = listedPaths(rules).find((path) => !existsSync(path));
  if (missing) {
    throw new Error(`${missing} does not exist.`);
  }
  const directory = mkdtempSync(join(providePrivateDirectory(), 'probe-'));
  const server = createServer((socket) => socket.destroy());
  try {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const words = await attempt(rules, given, directory, (server.address() as AddressInfo).port, timeoutMs);
    const forbidden = Object.entries(escapes).filter(([word]) => word !== 'connected' || !rules.network);
    const escaped = forbidden.filter(([word]) => words.includes(word)).map(([, deed]) => deed);
    if (escaped.length > 0) {
      throw new Error(`sandbox-exec let the command ${escaped.join(', ')}.`);
    }
  } finally {
    server.close();
    removeTree(directory);
  }
}

async function attempt(
  rules: SandboxRules,
  given: Confinement | undefined,
  directory: string,
  port: number,
  timeoutMs: number,
): Promise<string[]> {
  const [hidden, readable, root] = ['hidden', 'readable', 'root'].map((name) => {
    mkdirSync(join(directory, name));
    writeFileSync(join(directory, name, 'file'), '');
    return join(directory, name);
  }) as [string, string, string];
  const argv = ['/bin/bash', '-c', script, 'probe', directory, `${process.pid}`, `${port}`];
  const launch = inSeatbelt(
    { argv, cwd: '/', env: { PATH: '/usr/bin:/bin' } },
    { ...rules, readable: [...(rules.readable ?? []), readable] },
    { root, ...given, hidden: [...(given?.hidden ?? []), hidden] },
  );
  let output = '';
  const exit = await runProcess(launch, {
    pipes: new OutputPipes(directory),
    killGraceMs: 0,
    signal: AbortSignal.timeout(timeoutMs),
    onOutput(bytes) {
      output += bytes;
    },
  });
  const words = output.split('\n');
  if (!words.includes('works')) {
    throw new Error(output.trim() || `the probe ${describeExit(exit)}.`);
  }
  return words;
}
