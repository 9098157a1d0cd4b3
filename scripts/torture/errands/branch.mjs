import { execFileSync } from 'node:child_process';
import { hold } from '../violation.mjs';

/** Publishes a result with `git-branch`, to a repository that lies on the failing disk. */
export async function branch(round, courier) {
  const cwd = round.sourceOnDisk((cwd) => {
    const commit = 'git -c user.name=sal -c user.email=sal@localhost commit -qm Begin';
    execFileSync('sh', ['-c', `git init -q --template= && git add . && ${commit}`], { cwd });
  });
  const git = (...args) => execFileSync('git', args, { cwd, encoding: 'utf8' });
  const plan = { ...round.plans.quick, connector: 'git-branch' };
  const { id, key } = (await courier.send('jobs.submit', { cwd, plan })).occurrence;
  const countEffects = () =>
    git('branch', '--list', `sal/${id}`) ? git('rev-list', `..sal/${id}`).split('\n').length - 1 : 0;
  round.runs.push({ id, kind: 'quick', countEffects });
  await round.rig.witness.until('end', id);
  return {
    audit() {
      hold(8, git('status', '--porcelain') === '', `${id} has changed the checkout`);
      if (countEffects() > 0) {
        hold(4, git('show', `sal/${id}:one.out`) === `${key}\n`, `the branch of ${id} has lost one.out`);
        round.count('branches published');
      }
    },
  };
}
