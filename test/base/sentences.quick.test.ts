import { expect, test } from 'vitest';
import { sentences } from '../../dist/base/sentences.js';

test('a message that is followed by another ends in a full stop', () => {
  expect(sentences('It said: no\n', null, 'Done.', 'Changed: a')).toBe('It said: no. Done. Changed: a');
  expect(sentences('It said "No."', 'Next')).toBe('It said "No." Next');
  expect(sentences('Alone', undefined)).toBe('Alone');
});
