import { expect, test } from 'vitest';
import { parseSize } from '../../dist/base/quantities.js';
import { parseUsage } from '../../dist/executors/process-usage.js';
import { Readiness } from '../../dist/storage/readiness.js';

test('sizes are read in powers of 1024, however their unit is spelt', () => {
  expect(['512M', '2G', '2 gb', '1.5GiB', '1T'].map(parseSize)).toEqual([
    2 ** 29,
    2 ** 31,
    2 ** 31,
    1.5 * 2 ** 30,
    2 ** 40,
  ]);
  for (const text of ['512', '2X', '-1G', 'G', '1,5G']) {
    expect(() => parseSize(text)).toThrow('is not a size');
  }
});

test("the memory and time columns of a Mac's ps are read", () => {
  expect(parseUsage('  1024   0:00.25\n 20480 125:03.50\n')).toEqual([
    { memory: 2 ** 20, cpuMs: 250 },
    { memory: 20 * 2 ** 20, cpuMs: 7_503_500 },
  ]);
});

test.for([
  [['ENOSPC'], true],
  [['SQLITE_IOERR_WRITE'], false],
  [['SQLITE_IOERR_WRITE', 'EDQUOT'], true],
  [['ENOSPC', 'EIO'], false],
  [['SQLITE_IOERR_FSYNC', 'ENOSPC'], false],
])('after %s, a restart without a person is %s', ([codes, isAllowed]) => {
  const readiness = new Readiness();
  for (const code of codes) {
    readiness.afterFailure('writing', Object.assign(new Error('It failed'), { code }));
  }
  expect(readiness.lacksOnlyRoom).toBe(isAllowed);
});
