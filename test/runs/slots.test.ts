import { expect, test } from 'vitest';
import { shellQuote } from '../../dist/base/shell-words.js';
import { salPath, startHost } from '../support/host.ts';
import { oneStep } from '../support/plans.ts';
import { addSchedule } from '../support/schedules.ts';

const sal = `${shellQuote(process.execPath)} ${shellQuote(salPath)}`;

async function fillSlot(host) {
  const gate = host.gate();
  const { id } = await host.submit(oneStep(gate.command));
  await host.output(id, /waiting/);
  return { ...gate, id };
}

test('a step that calls `sal run` lends it its slot, and no other run takes that', async () => {
  const host = await startHost({ settings: { concurrency: 1 } });
  const [witness, gate] = [host.witness(), host.gate()];
  const innermost = host.file(oneStep(`echo innermost >> ${witness.path}`));
  const inner = host.file(
    oneStep(`${sal} run --cwd ${host.workspace()} ${innermost} && echo inner >> ${witness.path}`),
  );
  const outer = await host.submit(
    oneStep(`${gate.command}; ${sal} run --cwd ${host.workspace()} ${inner} && echo outer >> ${witness.path}`),
  );
  const bystander = await host.submit(oneStep(`echo bystander >> ${witness.path}`));
  await gate.open();
  expect((await host.wait(outer.id)).occurrence.state).toBe('succeeded');
  await host.wait(bystander.id);
  expect(witness.lines()).toEqual(['innermost', 'inner', 'outer', 'bystander']);
});

test('schedules that come due together get roots only as they get slots', async () => {
  const host = await startHost({ settings: { concurrency: 2 } });
  const [witness, cwd] = [host.witness(), host.workspace()];
  // A root whose run has not yet begun still has the captured file.
  const countUnused = `rm a.txt; ls "$SAL_STATE"/roots/*/a.txt 2>/dev/null | wc -l >> ${witness.path}`;
  const names = Array.from({ length: 40 }, (_, index) => `schedule-${index}`);
  const schedules = await Promise.all(names.map((name) => addSchedule(host, countUnused, { name, cwd })));
  const replies = await Promise.all(schedules.map((schedule) => schedule.change('run')));
  const ended = await Promise.all(replies.map(({ occurrence }) => host.wait(occurrence.id)));
  expect(new Set(ended.map(({ occurrence }) => occurrence.state))).toEqual(new Set(['succeeded']));
  expect(witness.count()).toBe(40);
  expect(Math.max(...witness.lines().map(Number))).toBeLessThanOrEqual(1);
});

test('schedules and single runs take turns, however many of either wait', async () => {
  const host = await startHost({ settings: { concurrency: 1 } });
  const [witness, cwd] = [host.witness(), host.workspace()];
  const note = (word) => `echo ${word} >> ${witness.path}`;
  const schedules = await Promise.all(['a', 'b'].map((name) => addSchedule(host, note('scheduled'), { name, cwd })));
  const gate = await fillSlot(host);
  const singles = await Promise.all(Array.from({ length: 6 }, () => host.submit(oneStep(note('single')), cwd)));
  await Promise.all(schedules.map((schedule) => schedule.change('run')));
  await gate.open();
  await Promise.all(singles.map(({ id }) => host.wait(id)));
  expect(witness.lines().slice(0, 5)).toEqual(['scheduled', 'single', 'scheduled', 'single', 'single']);
});
