/** The plans of a round, by kind. Each step first makes sure that its root holds what was captured. */
export function plansFor(witness, seed) {
  const step = (key, work = 'true') => ({
    key,
    command: [
      witness.note('start'),
      `if found=$(cat seed) && [ "$found" != ${seed} ]; then ${witness.note('corrupt')}; fi`,
      `${work} && echo "$SAL_OCCURRENCE_KEY" > ${key}.out && ${witness.note('end')}`,
    ].join('; '),
  });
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
    failing: { steps: [step('one')], acceptance: check('test -e absent') },
    blind: { steps: [step('one')], connector: 'blind' },
    sighted: { steps: [step('one')], connector: 'sighted' },
    /** Runs until it is cancelled or interrupted. */
    endless: { steps: [step('one', `${helper}; sleep 999`)] },
  };
}
