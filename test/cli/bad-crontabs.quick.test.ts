import { expect, test } from 'vitest';
import { parse } from '../../dist/base/yaml.js';
import { importCrontab } from '../../dist/cli/crontab/import.js';
import { namesOf } from '../../dist/cli/crontab/names.js';
import { parseCrontab } from '../../dist/cli/crontab/parse.js';
import { translate } from '../../dist/cli/crontab/translate.js';
import { scratchDirectory, writeTree } from '../support/files.ts';

const jobsOf = (text) => parseCrontab(text, 'crontab', false);
const cronOf = (timing) => translate(jobsOf(`${timing} true`)[0], { user: 'me', timezone: 'UTC' }).entry.cron;

test.for(['5~4', '9~3', '0~99', '1~2~3', '1-~'])('the random minute %s is refused as it was written', (field) => {
  expect(() => cronOf(`${field} * * * *`)).toThrow(`"${field}" is not a number`);
});

test('a random range that is open begins where it says', () => {
  expect(cronOf('0 0 31~ * 7~')).toBe('0 0 31 * 7');
});

test('in the input, a % after any backslash is itself', () => {
  expect(jobsOf(String.raw`@daily cat%a\%b\\%c\n%d`)[0].input).toBe('a%b\\%c\\n\nd\n');
});

test('a NUL is refused with its line, and a line separator is part of a value', () => {
  expect(() => jobsOf('\n@daily a\0b')).toThrow('a NUL character at line 2');
  expect(jobsOf('A = a\u2028b \t\n@daily true')[0].variables).toEqual({ A: 'a\u2028b' });
});

test('a line separator in a command is printed as it is', () => {
  const directory = writeTree(scratchDirectory(), { crontab: '@daily echo a\u2028b' });
  const printed = [];
  importCrontab({ warn() {}, print: (_json, text) => printed.push(text()) }, `${directory}/crontab`, {});
  expect(parse(printed[0]).schedules.echo.command).toBe('echo a\u2028b');
});

test('long lines and many jobs are read without work that grows with their square', () => {
  const value = `a${' '.repeat(300_000)}b`;
  expect(jobsOf(`A=${value}\n@daily true`)[0].variables.A).toBe(value);
  expect(namesOf(jobsOf(`# ${'word '.repeat(100_000)}\n@daily true`))).toEqual([Array(8).fill('word').join('-')]);
  expect(namesOf(Array(40_000).fill({ command: 'true' })).at(-1)).toBe('true-40000');
  expect(() => cronOf(`${'1'.repeat(400_000)}x * * * *`)).toThrow('longer than 1024');
});

test('variables that would be repeated past the size of a sal.yaml are refused', () => {
  expect(() => jobsOf(`A=${'a'.repeat(250_000)}\n${'@daily true\n'.repeat(20_000)}`)).toThrow(/line 18: .* 4.0 MiB/);
});
