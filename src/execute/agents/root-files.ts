import { constants } from 'node:fs';
import { type FileHandle, mkdir, open, realpath } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { codeOf } from '../../base/errors.js';
import { isMac } from '../../base/platform.js';

const { O_CREAT, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_WRONLY } = constants;
const longestPath = 4096;
const largestFileBytes = 8 * 1024 ** 2;

/** Where a path really leads: relative to the root if that is inside it, and otherwise absolute. */
export async function locate(root: string, path: string): Promise<string> {
  if (path.length > longestPath) {
    throw new Error(`A path may have at most ${longestPath} characters.`);
  }
  const real = await followLinks(resolve(root, path));
  const inner = relative(await realpath(root), real);
  return inner.split('/')[0] === '..' ? real : inner || '.';
}

export function isInside(located: string): boolean {
  return !isAbsolute(located);
}

async function followLinks(path: string): Promise<string> {
  return realpath(path).catch(async () => join(await followLinks(dirname(path)), basename(path)));
}

export function readRootFile(root: string, located: string): Promise<string> {
  return withFile(root, located, O_RDONLY, async (file) => {
    if ((await file.stat()).size > largestFileBytes) {
      throw new Error(`${located} is larger than ${largestFileBytes} bytes.`);
    }
    return file.readFile('utf8');
  });
}

export function writeRootFile(root: string, located: string, content: string): Promise<void> {
  return withFile(root, located, O_WRONLY | O_CREAT, async (file) => {
    await file.truncate();
    await file.writeFile(content);
  });
}

/**
 * This process is outside any sandbox, and the agent can swap a directory for a link at any moment. So the path is
 * opened one name at a time, each from the directory that is open already, and no link is followed.
 */
async function withFile<T>(root: string, located: string, flags: number, use: (file: FileHandle) => Promise<T>) {
  const opened: FileHandle[] = [];
  const openExactly = async (path: string, how: number) => {
    const handle = await open(path, how | O_NOFOLLOW | O_NONBLOCK);
    opened.push(handle);
    return handle;
  };
  try {
    let directory = root;
    for (const name of located.split('/').slice(0, -1)) {
      const path = join(directory, name);
      if (flags & O_CREAT) {
        await mkdir(path).catch((error) => codeOf(error) === 'EEXIST' || Promise.reject(error));
      }
      const { fd } = await openExactly(path, O_RDONLY | O_DIRECTORY);
      directory = isMac ? path : `/proc/self/fd/${fd}`;
    }
    const file = await openExactly(join(directory, basename(located)), flags);
    if (!(await file.stat()).isFile()) {
      throw new Error(`${located} is not a regular file.`);
    }
    return await use(file);
  } finally {
    await Promise.all(opened.map((handle) => handle.close()));
  }
}
