import { mkdirSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { statePaths } from '../../dist/base/state-paths.js';
import { createCore } from '../../dist/daemon/open-core.js';
import { listRuns, searchRuns } from '../../dist/runs/listing.js';
import { prepareLedger } from '../../dist/upkeep/backup/prepare-ledger.js';
import { scratchDirectory } from '../support/files.ts';

test('a long search gives the pages that one query would, and lets other work go on meanwhile', async () => {
  const paths = statePaths(scratchDirectory());
  mkdirSync(paths.state, { recursive: true });
  await prepareLedger(paths);
  const core = createCore(paths);
  onTestFinished(() => core.ledger.close());
  await core.ledger.write(() => {
    core.ledger.run(
      `WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 3000)
       INSERT INTO sessions (seq, id, cwd, created_at) SELECT n, 'ses_' || n, '/shop', 1 FROM numbers`,
    );
    core.ledger.run(
      `INSERT INTO occurrences (seq, id, key, name, session_id, state, root, created_at, resolved_at)
       SELECT seq * 7, 'occ_' || seq, 'key', iif(seq % 500 < 2, 'rare', 'usual'), id, 'succeeded', id, 1, 1
       FROM sessions`,
    );
  });

  const { signal } = new AbortController();
  for (const request of [
    { search: 'RARE' },
    { search: 'rare', offset: 3, limit: 8 },
    { search: 'rare', offset: 4, limit: 8 },
    { search: 'absent' },
    { cwd: '/shop', offset: 995, limit: 5 },
    { cwd: '/shop', offset: 1995, limit: 10 },
    { cwd: '/shop', offset: 2995, limit: 5 },
    { cwd: '/shop', unresolved: true },
  ]) {
    expect(await searchRuns(core, request, signal), JSON.stringify(request)).toEqual(listRuns(core, request));
  }
  expect((await searchRuns(core, { search: 'rare' }, signal)).items).toHaveLength(12);

  const leaving = new AbortController();
  const search = searchRuns(core, { search: 'absent' }, leaving.signal);
  setImmediate(() => leaving.abort(new Error('The client has gone.')));
  await expect(search).rejects.toThrow('The client has gone.');
});
