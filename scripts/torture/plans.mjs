import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Enough files for a finished root to be kept as a spare. */
export const sourceFiles = ['seed', ...Array.from({ length: 18 }, (_, index) => `parts/${index}`)];

export function writeSource(directory, seed) {
  mkdirSync(join(directory, 'parts'), { recursive: true });
  for (const path of sourceFiles) {
    writeFileSync(join(directory, path), seed);
  }
  return directory;
}

/**
 * The plans of a round, by kind. Each step first makes sure that its root holds what was captured, and no other run's
 * mark. Then it leaves its own, in place and in a new file.
 */
export function plansFor(witness, seed) {
  const requireSeed = (path) =>
    `if found=$(cat ${path}) && [ "$found" != ${seed} ]; then ${witness.note('corrupt')}; fi`;
  const step = (key, work = 'true') => ({
    key,
    command: [
      witness.note('start'),
      requireSeed('seed'),
      `if grep -rh ^occ_ parts | grep -qv $SAL_OCCURRENCE_ID; then ${witness.note('corrupt')}; fi`,
      'echo $SAL_OCCURRENCE_ID 1<> parts/0 && echo $SAL_OCCURRENCE_ID > parts/mark',
      `${work} && echo "$SAL_OCCURRENCE_KEY" > ${key}.out && ${witness.note('end')}`,
    ].join('; '),
  });
  // A run's own file may be half written, by an attempt that was interrupted.
  const requireCarried = `for file in carried/*; do [ $file = carried/$SAL_OCCURRENCE_ID ] || ${requireSeed('$file')}; done`;
  const check = (command) => [{ command: `${command} && ${witness.note('checked')}` }];
  const helper = `(setsid sh -c 'trap "" TERM; exec sleep 999' &)`;
  return {
    quick: { steps: [step('one')] },
    slow: { steps: [step('one', `${helper}; sleep 0.3`)] },
    noisy: { steps: [step('one', 'seq 30000')] },
    checked: {
      steps: [step('one', 'sleep 0.05'), step('two', 'test -s one.out')],
      acceptance: check('test -s two.out'),
    },
    cached: {
      caches: [
        {
          path: 'parts/deps',
          key_files: ['seed'],
          fill: 'mkdir parts/deps; : > parts/deps/made; sleep 0.05; cp seed parts/deps/made',
        },
      ],
      steps: [step('one', `${requireSeed('parts/deps/made')}; echo $SAL_OCCURRENCE_ID > parts/deps/mark`)],
    },
    carrying: {
      carry: ['carried'],
      steps: [step('one', `${requireCarried}; mkdir -p carried && cp seed carried/$SAL_OCCURRENCE_ID`)],
    },
    retried: {
      steps: [
        { ...step('one', '{ test -e tried || { : > tried; exit 75; }; }'), retry: { attempts: 2, delay_ms: 50 } },
      ],
    },
    locked: {
      locks: ['alone'],
      priority: 1,
      steps: [step('one', `{ flock -n -E 9 '${witness.path}' sleep 0.1; [ $? != 9 ] || ${witness.note('overlap')}; }`)],
    },
    clean: {
      verify: 'clean',
      only: ['parts', 'one.out'],
      outputs: ['checked.log'],
      steps: [step('one')],
      acceptance: check('cp one.out checked.log'),
    },
    // A reply starts from another run's result, so this one leaves no mark in `parts`.
    agent: {
      agent: 'agent',
      on_quota: 'wait',
      report: 'answer.md',
      env: {
        WORK: [
          witness.note('start'),
          requireSeed('seed'),
          `echo "$SAL_OCCURRENCE_KEY" > one.out && ${witness.note('end')}`,
        ].join('; '),
      },
      steps: [{ key: 'one', instruction: 'Work.' }],
      acceptance: check('grep -q $SAL_OCCURRENCE_ID answer.md'),
    },
    boxed: { executor: 'box', limits: { memory: '256M' }, steps: [step('one', helper)] },
    greedy: { limits: { disk: '1M' }, steps: [step('one', 'head -c 1200K /dev/zero > ballast')] },
    failing: { steps: [step('one')], acceptance: check('test -e absent') },
    blind: { steps: [step('one')], connector: 'blind' },
    sighted: { steps: [step('one')], connector: 'sighted' },
    /** Runs until it is cancelled or interrupted. */
    endless: { steps: [step('one', `${helper}; sleep 999`)] },
  };
}
