import { stringify } from '../../base/yaml.js';
import type { PlanInput } from '../../protocol/plan.js';
import { cargoRecipe, cmakeRecipe, goRecipe, makeRecipe } from './compiled.js';
import { nodeRecipe } from './node.js';
import type { Project, Recipe } from './project.js';
import { pythonRecipe } from './python.js';

/** Fields of a plan, under the comment that explains them. Those that are `off` are only shown. */
interface Section {
  comment?: string;
  fields: Partial<PlanInput>;
  off?: boolean;
}

/** Make is last, because a Makefile often only wraps one of the others. */
const recipes = [cargoRecipe, goRecipe, nodeRecipe, cmakeRecipe, pythonRecipe, makeRecipe];

const onSteps = 'Steps run in order, in a private copy of the directory. A string runs in /bin/sh; a list is an argv.';
const onCaches = 'Installed once for each content of key_files. Each run gets a private copy.';
const onInstalled =
  'A run copies what you have installed. A schedule with `--source git:REF` has none of that, and needs this.';
const onClean =
  "The checks run on a fresh copy with the result's changes, so nothing else that a step left can help them pass.";
const onCleanBuild =
  'This would run the checks on a fresh copy, out of reach of what a step left. It costs a second build.';

/** A first plan for a project, as JSON and as YAML with comments. */
export function starterFor(project: Project) {
  const found = recipes.flatMap((recipeFor) => recipeFor(project) ?? []);
  const recipe = found.find(({ test }) => test) ?? found.find(({ build }) => build);
  const sections = [...(recipe ? sectionsFor(recipe, project) : example), ...ending];
  const plan: PlanInput = Object.assign({}, ...sections.map(({ fields, off }) => (off ? {} : fields)));
  return { kind: recipe?.kind, hasTests: recipe?.test !== undefined, plan, yaml: sections.map(asYaml).join('\n') };
}

const example: Section[] = [
  { fields: { version: 1, objective: 'List the files' } },
  { comment: onSteps, fields: { steps: [{ key: 'list', command: 'ls > files.txt' }] } },
  {
    comment: 'The run succeeds only if every check passes and every deliverable exists.',
    fields: { acceptance: [{ key: 'not-empty', command: 'test -s files.txt' }], deliverables: ['files.txt'] },
  },
  { comment: 'A change to any other file fails the run.', fields: { only: ['files.txt'] } },
  { comment: onClean, fields: { verify: 'clean' } },
];

const ending: Section[] = [
  {
    comment: 'With git-branch, the branch is named after its change, and the same change is not published twice.',
    fields: { branch: 'readable' },
  },
  { fields: { connector: 'git-branch', limits: { runtime: '15m' } }, off: true },
];

function sectionsFor(
  { build, test, caches, setup, env = {}, scratch = [], isInstalled, isSlowToBuild }: Recipe,
  project: Project,
) {
  const tests = project.present('test', 'tests', 'testing', 'spec', '__tests__');
  const step = build ? { key: 'build', command: build } : { key: 'work', command: 'echo "Put your own command here."' };
  const check = test ? { key: 'test', command: test } : { key: 'build', command: step.command };
  const sections: (Section | false)[] = [
    { fields: { version: 1, objective: build ? (test ? 'Build and test' : 'Build') : 'Test' } },
    caches !== undefined && {
      comment: isInstalled ? onInstalled : onCaches,
      fields: { caches, setup },
      off: isInstalled,
    },
    { comment: `${onSteps}\nAdd your own work, such as an upgrade or a code generator.`, fields: { steps: [step] } },
    { comment: 'The run succeeds only if every check passes.', fields: { acceptance: [check] } },
    // Make builds among the sources, and so among the tests.
    tests.length > 0 && {
      comment: 'Guards the tests: a step that changes them fails the run.',
      fields: { protect: tests },
      off: build === 'make',
    },
    { comment: isSlowToBuild ? onCleanBuild : onClean, fields: { verify: 'clean' }, off: isSlowToBuild },
    Object.keys(env).length > 0 && { comment: "Commands get these, and not your shell's variables.", fields: { env } },
    scratch.length > 0 && {
      comment: 'Neither copied, nor part of a result.',
      fields: { workspace: { exclude: scratch } },
    },
  ];
  return sections.filter((section) => section !== false);
}

function asYaml({ comment, fields, off }: Section): string {
  const commented = (text: string) => text.replace(/^(?=.)/gm, '# ');
  const yaml = stringify(fields, { lineWidth: 0 });
  return (comment ? `${commented(comment)}\n` : '') + (off ? commented(yaml) : yaml);
}
