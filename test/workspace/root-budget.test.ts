import { expect, test } from 'vitest';
import { startHost } from '../support/host.ts';

const planOf = (command, more) => ({ steps: [{ command }], ...more });

test('a root is refused before it is hashed, but not for what a build really wrote', async () => {
  const host = await startHost({ settings: { workspace: { maxBytes: 100_000, maxFiles: 20 } } });
  const source = host.workspace({ '.gitignore': 'build\n', 'app/(auth)/page.tsx': 'page\n' });
  const outcomeOf = async (plan) => (await host.run(plan, source)).occurrence;
  const unsaved = (pattern) => ({ reason: 'result_unsaved', message: expect.stringMatching(pattern) });
  const sparse = (path) =>
    `"${process.execPath}" -e 'fs.writeFileSync("${path}", ""); fs.truncateSync("${path}", 2 ** 40)'`;

  expect(await outcomeOf(planOf(sparse('disk.img')))).toMatchObject(unsaved(/The result holds more.*disk\.img/));
  expect(await outcomeOf(planOf(`mkdir build; ${sparse('build/disk.img')}`))).toMatchObject(
    unsaved(/build\/disk\.img/),
  );
  const betweenSteps = planOf('', { steps: [{ command: sparse('disk.img') }, { command: 'true' }] });
  expect(await outcomeOf(betweenSteps)).toMatchObject(unsaved(/disk\.img/));

  const build = 'mkdir build; for n in $(seq 40); do head -c 50000 /dev/zero > build/$n.o; done';
  expect(await outcomeOf(planOf(build))).toMatchObject({ state: 'succeeded' });
  const edit = planOf('echo more >> "app/(auth)/page.tsx"', { protect: ['app/(auth)/**'] });
  expect(await outcomeOf(edit)).toMatchObject({ reason: 'protected_changed' });

  const inPlace = {
    cwd: source,
    name: 'image',
    source: 'in-place',
    plan: planOf(sparse('disk.img'), { deliverables: ['disk.img'] }),
  };
  await host.client.mutate('schedules.add', inPlace);
  const { occurrence } = await host.json('schedules', 'run', 'image');
  expect((await host.wait(occurrence.id)).occurrence).toMatchObject(unsaved(/disk\.img/));
});
