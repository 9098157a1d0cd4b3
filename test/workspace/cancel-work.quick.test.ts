import { mkdirSync, readdirSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { statePaths } from '../../dist/base/state-paths.js';
import { FileThreads } from '../../dist/workspace/file-threads.js';
import { scratchDirectory, writeTree } from '../support/files.ts';

function openFiles() {
  const directory = scratchDirectory();
  const paths = statePaths(join(directory, 'state'));
  for (const path of [paths.scratch, paths.artifacts, paths.packs, paths.roots, paths.cache]) {
    mkdirSync(path, { recursive: true });
  }
  const files = new FileThreads(paths, () => limits);
  onTestFinished(() => files.close());
  const source = writeTree(join(directory, 'source'), { 'a.txt': 'a', large: '' });
  const limits = { maxBytes: 2 ** 40, maxFiles: 100 };
  return {
    files,
    paths,
    source,
    request: { source, home: source, protect: [], exclude: [], gitignore: false, limits },
  };
}

test('a capture that is cancelled while it stores leaves no artifact and no scratch', async () => {
  const { files, paths, source, request } = openFiles();
  truncateSync(join(source, 'large'), 2 ** 30);
  const cancellation = new AbortController();
  const capture = files.run('capture', request, { signal: cancellation.signal }).catch((error) => error);
  await expect.poll(() => readdirSync(paths.scratch), { interval: 5, timeout: 60_000 }).toHaveLength(1);
  cancellation.abort('enough');
  expect(await capture).toBe('enough');
  expect([...readdirSync(paths.scratch), ...readdirSync(paths.artifacts)]).toEqual([]);
});

test('a staged root whose provisioning is cancelled is removed, and never named', async () => {
  const { files, paths, request } = openFiles();
  const { digest: artifact } = await files.run('capture', request);
  const input = {
    origin: { ...request, artifact },
    root: join(paths.roots, 'one'),
    staged: await files.run('stageRoot', { artifact, source: request.source }),
  };
  await expect(files.run('provision', input, { signal: AbortSignal.abort('enough') })).rejects.toBe('enough');
  expect([...readdirSync(paths.scratch), ...readdirSync(paths.roots)]).toEqual([]);
});
