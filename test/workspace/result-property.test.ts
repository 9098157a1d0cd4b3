import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { startHost } from '../support/host.ts';

const path = fc
  .tuple(fc.array(fc.constantFrom('a', 'b'), { maxLength: 2 }), fc.constantFrom('a', 'b', 'c', 'x.log'))
  .map(([directories, name]) => [...directories, name].join('/'));

/** Each makes room for itself, so files, links and directories take one another's places. */
const room = (at) =>
  `for p in ${[1, 2].map((depth) => at.split('/').slice(0, -1).slice(0, depth).join('/')).join(' ')}; do
     if [ -L $p ] || [ ! -d $p ]; then rm -f $p; mkdir $p; fi; done`;
const edit = fc.oneof(
  fc.tuple(path, fc.constantFrom('1', '2')).map(([at, text]) => `${room(at)}; rm -rf ${at}; echo ${text} > ${at}`),
  path.map((at) => `${room(at)}; [ -L ${at} ] || [ -d ${at} ] || echo 1 > ${at}`),
  path.map((at) => `${room(at)}; rm -rf ${at}`),
  path.map((at) => `${room(at)}; [ -L ${at} ] || [ ! -f ${at} ] || chmod +x ${at}`),
  path.map((at) => `${room(at)}; rm -rf ${at}; ln -s nowhere ${at}`),
  fc
    .tuple(path, fc.constantFrom('a', 'b', 'c'))
    .map(([at, to]) => `${room(at)}; mv ${at} moved && rm -rf ${to} && mv moved ${to}`),
);
const edits = (maxLength) => fc.array(edit, { maxLength }).map((lines) => [...lines, 'true'].join('\n'));

/** Every file that counts, with its mode and content. */
const listing = `find . ! -type d ! -name '*.log' -exec ls -ld {} + | awk '{ print substr($1, 1, 4), $9, $11 }' | sort
  find . -type f ! -name '*.log' -exec cksum {} + | sort`;
const ignoredListing = `find . -name '*.log' -exec ls -ldi {} + | sort`;

test('applying a result to its capture gives exactly the counted files that the checks saw', async () => {
  const host = await startHost();
  const example = fc.record({ tree: edits(6), first: edits(4), second: edits(4), report: path, isClean: fc.boolean() });
  const property = fc.asyncProperty(example, async ({ tree, first, second, report, isClean }) => {
    const [source, seen] = [host.workspace({ '.gitignore': '*.log\n' }), host.path('seen')];
    const inSource = (script) =>
      execFileSync('/bin/sh', ['-c', script], { cwd: source, encoding: 'utf8', stdio: 'pipe' });
    inSource(tree);
    const [counted, ignored] = [inSource(listing), inSource(ignoredListing)];
    const check = `(${listing}) > ${seen}; [ -e ${report} ] || [ -L ${report} ] || (echo 1 > ${report}) || true`;
    const plan = {
      steps: [{ command: first, checks: ['look'] }, { command: `${second}\necho c >> .gitignore` }],
      acceptance: [{ key: 'look', command: check }],
      ...(isClean && { verify: 'clean' }),
    };
    const { occurrence } = await host.run(plan, source);
    expect(occurrence).toMatchObject({ state: 'succeeded' });
    const apply = () => host.client.mutate('occurrences.apply', { occurrence_id: occurrence.id });
    const refusal = await apply().then(
      () => undefined,
      (error) => error,
    );
    expect(inSource(ignoredListing)).toBe(ignored);
    if (refusal) {
      // An ignored file stays in the source, and so keeps its directory from becoming a file until it is moved.
      expect([refusal.message, inSource(listing)]).toEqual([expect.stringContaining('holds the ignored'), counted]);
      inSource(`find . -name '*.log' -delete`);
      await apply();
    }
    expect(inSource(listing)).toBe(readFileSync(seen, 'utf8'));
  });
  await fc.assert(property, { seed: 11, numRuns: 60 });
});
