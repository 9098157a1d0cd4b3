// Crontabs, against the jobs that they were written from. What is imported must be a valid sal.yaml.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { statePaths } from '../../dist/base/state-paths.js';
import { parse } from '../../dist/base/yaml.js';
import { importCrontab } from '../../dist/cli/crontab/import.js';
import { parseCrontab } from '../../dist/cli/crontab/parse.js';
import { checkScheduleFile } from '../../dist/cli/schedule-file/check.js';
import { answerOf } from './answer.mjs';
import { expressionOf } from './cron.mjs';
import { mistyped, several, stretched, textOf } from './text.mjs';

const words = [
  ...' \t#:=$&;|{[*!-~\'"é😀İ',
  ' ',
  ' ',
  'backup',
  'null',
  '1e3',
  '007',
  '__proto__',
  '{{x}}',
  '$x',
  '---',
];
const slips = [...words, ...'%\\@\n\r\0\x1b\x7f\u0085\u00a0\u2028\ufeff“5', '~', '~3', '9~'];
const names = ['A', 'PATH', 'MAILTO', 'TZ', 'SAL_X', 'a.b', '__proto__', 'constructor', 'RANDOM_DELAY'];

/** Each job's first slot is worked out, so many jobs rightly take long. */
const msPerLine = 10;

/** A crontab, and the jobs that it has. */
function crontabOf(random) {
  const blanks = (least) => textOf(random, [' ', '\t'], least, 2);
  const phrase = (more = []) => `x${textOf(random, [...words, ...more], 0, 6)}x`;
  const variables = new Map();
  const jobs = [];
  const kinds = {
    blank: () => '',
    comment: () => `# ${textOf(random, words, 0, 5)}`,
    variable() {
      const [name, quote] = [random.pick(names), random.pick(['', '"', "'"])];
      variables.set(name, random.chance(30) ? random.pick(['5', '0.00001', '1e9', '']) : phrase(['%', '\\']));
      return `${name}${blanks(0)}=${blanks(0)}${quote}${variables.get(name)}${quote}${blanks(0)}`;
    },
    job() {
      const timing = random.chance(30)
        ? random.pick(['@daily', '@reboot', '~ 1~5 * * *', '0 0 30 2 *'])
        : expressionOf(random);
      const [command, ...lines] = several(random, 1, 3, () => phrase(['%', '\\n']));
      const input = lines.length > 0 ? `${lines.join('\n')}\n` : undefined;
      jobs.push({ timing, command, input, variables: Object.fromEntries(variables) });
      const escaped = [command, ...lines].map((text) => text.replaceAll('%', '\\%'));
      return `${timing.replaceAll(' ', () => blanks(1))}${blanks(1)}${escaped.join('%')}`;
    },
  };
  const lines = several(random, 1, 6, () => blanks(0) + random.pick([kinds.job, ...Object.values(kinds)])());
  return { text: lines.join(random.pick(['\n', '\r\n'])) + random.pick(['', '\n']), jobs };
}

export function prepare(directory) {
  const [crontab, file] = [join(directory, 'crontab'), join(directory, 'sal.yaml')];
  const cli = { paths: statePaths(join(directory, 'state')), warn() {}, print() {} };
  const imported = () => {
    let printed;
    importCrontab({ ...cli, print: (json, text) => (printed = { json, yaml: text() }) }, crontab, {});
    return printed;
  };
  return async (trial) => {
    const { random } = trial;
    const { text, jobs } = crontabOf(random);
    trial.input = text;
    const read = parseCrontab(text, crontab, false);
    assert.deepEqual(
      read.map(({ timing, command, input, variables }) => ({ timing, command, input, variables })),
      jobs,
    );
    const isLong = random.chance(10);
    trial.input = isLong ? stretched(random, text, 60_000) : random.chance(60) ? mistyped(random, text, slips) : text;
    writeFileSync(crontab, trial.input);
    const { value, refusal } = answerOf(imported, msPerLine * trial.input.split(/[\r\n]+/).length);
    trial.count(refusal ? 'refused' : 'read');
    if (refusal) {
      assert.match(refusal.message, /line \d+/);
      assert(trial.input !== text, refusal);
    } else if (!isLong) {
      assert.equal(JSON.stringify(parse(value.yaml).schedules), JSON.stringify(value.json.schedules));
      writeFileSync(file, value.yaml);
      await checkScheduleFile(cli, file).catch(({ message }) => assert.fail(message.replace(/^.*sal.yaml/, '')));
    }
  };
}
