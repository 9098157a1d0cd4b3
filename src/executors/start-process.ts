import { type ChildProcess, execFile, type StdioOptions, spawn } from 'node:child_process';
import { closeSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../base/errors.js';
import { isMac } from '../base/platform.js';
import { providePrivateDirectory } from '../base/state-paths.js';
import { removeFile } from '../storage/removal.js';
import { openTag, tagDescriptor } from './process-tags.js';
import type { Launch, Scratch } from './run-process.js';

type Stream = Exclude<StdioOptions, string>[number];

interface Belongings {
  tag?: string;
  scratch?: string;
}

const belongings = new WeakMap<object, Belongings>();

/** Starts a command as this process's child, in a session of its own. Call `clearAfter` once all of it has ended. */
export function startProcess({ argv, cwd, env, scratch }: Launch, streams: [Stream, Stream, Stream]): ChildProcess {
  const tag = isMac ? openTag(env) : undefined;
  const made = { tag: tag?.path, scratch: scratch?.path };
  const unused = Array<Stream>(tagDescriptor - streams.length).fill('ignore');
  const stdio = tag ? [...streams, ...unused, tag.descriptor] : streams;
  try {
    if (scratch) {
      makeScratch(scratch);
    }
    const child = spawn(argv[0] ?? '', argv.slice(1), { cwd, env, detached: true, stdio });
    belongings.set(child, made);
    return child;
  } catch (error) {
    void remove(made);
    throw error;
  } finally {
    if (tag) {
      closeSync(tag.descriptor);
    }
  }
}

export function clearAfter(child: object): Promise<void> {
  return remove(belongings.get(child) ?? {});
}

function makeScratch({ path, directories, links, scripts }: Scratch): void {
  providePrivateDirectory();
  for (const directory of [path, ...directories, ...Object.keys(links).map(dirname)]) {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
  }
  for (const [link, target] of Object.entries(links)) {
    symlinkSync(target, link);
  }
  for (const [script, text] of Object.entries(scripts)) {
    writeFileSync(script, text, { mode: 0o700 });
  }
}

/** By another process, because a command may leave a great many files, in directories that are read-only. */
async function remove({ tag, scratch }: Belongings): Promise<void> {
  try {
    if (tag) {
      removeFile(tag);
    }
    if (scratch) {
      const script = 'find "$1" -type d ! -perm -700 -exec chmod u+rwx {} ";"; rm -rf "$1"';
      await promisify(execFile)('/bin/sh', ['-c', script, 'sal', scratch], { env: { PATH: '/usr/bin:/bin' } });
    }
  } catch (error) {
    console.error(`Clearing up after a command failed: ${messageOf(error)}`);
  }
}
