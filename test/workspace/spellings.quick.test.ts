import { expect, test } from 'vitest';
import { otherSpelling } from '../../dist/workspace/spellings.js';

test.each([
  ['README.md', ['other', 'Readme.md'], 'Readme.md'],
  ['caf\u00e9', ['cafe', 'cafe\u0301'], 'cafe\u0301'],
  ['CAFE\u0301', ['caf\u00e9'], 'caf\u00e9'],
  ['CAF\u00c9', ['cafe\u0301', 'caf\u00e9'], 'caf\u00e9'],
  ['STRASSE', ['stra\u00dfe'], 'stra\u00dfe'],
  ['cafe', ['caf\u00e9'], undefined],
])('%s is found among %j', (name, names, found) => {
  expect(otherSpelling(name, names)).toBe(found);
});
