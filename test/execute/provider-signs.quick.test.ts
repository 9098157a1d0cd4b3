import { expect, test } from 'vitest';
import { Models } from '../../dist/execute/agents/models.js';
import { failureOf, ProviderSigns } from '../../dist/execute/agents/provider-signs.js';
import { afterOneMore } from '../../dist/runs/spent-routes.js';

const noon = new Date(2027, 0, 5, 12).getTime();
const minute = 60_000;

test.for([
  [{ code: -32003, message: 'Quota exceeded' }, 'agent_quota'],
  [{ code: 429, message: 'Try again later.' }, 'agent_quota'],
  [{ message: 'Internal error', data: { errorKind: 'rate_limit' } }, 'agent_quota'],
  [{ message: 'Internal error', data: { codexErrorInfo: 'usageLimitExceeded' } }, 'agent_quota'],
  [{ message: 'last status: 429' }, 'agent_quota'],
  [{ message: 'Rate limit reached for this API key' }, 'agent_quota'],
  [{ message: 'You exceeded your current quota' }, 'agent_quota'],
  [{ code: -32000, message: 'Log in to raise your usage limit' }, 'agent_login'],
  [{ message: 'invalid x-api-key' }, 'agent_login'],
  [{ message: "You've hit your limit · resets 3pm" }, 'agent_quota'],
  [{ message: 'API Error: 429 {}' }, 'agent_quota'],
  [{ message: '401 Unauthorized. See the page on rate limits' }, 'agent_login'],
  [{ message: 'prompt is too long: 200,429 tokens > 200,401' }, 'agent_error'],
  [{ message: '403: this API requires a quota project' }, 'agent_error'],
  [{ message: "ENOENT: open 'src/rateLimit.ts'" }, 'agent_error'],
  [{ message: 'EDQUOT: disk quota exceeded' }, 'agent_error'],
  [{ message: 'at 11:57:54.429 in main.js:6:401' }, 'agent_error'],
  [{ message: 'Connection lost', data: null }, 'agent_error'],
])('%j is %s', ([error, reason]) => {
  expect(failureOf(error).reason).toBe(reason);
});

test.for([
  [{ resetsAt: new Date(noon + minute).toISOString() }, 1],
  [{ rateLimit: { status: 'rejected', resetsAt: noon / 1000 + 120 } }, 2],
  [{ message: 'Try again at 1:56 PM.' }, 117],
  [{ message: 'Upgrade, or try again at Jan 6th, 2027 12:30 AM.' }, 751],
  [{ rateLimit: { status: 'allowed_warning', resetsAt: noon / 1000 + 120 } }, undefined],
  [{ message: 'Your quota will reset after 5h2m30s.' }, 302.5],
  [{ message: 'Please try again in 1 day 2 hours, 3 minutes.' }, 1563],
  [{ message: 'Try again in 1500ms' }, 0.025],
  [{ message: `Usage limit reached|${noon / 1000 + 180}` }, 3],
  [{ resetsAt: 1e300, rateLimit: 'soon' }, undefined],
])('the reset time in %j is %s minutes off', ([data, minutes]) => {
  expect(failureOf({ code: -32003, message: 'Spent', data }, undefined, noon).resetsAt).toBe(
    minutes && noon + minutes * minute,
  );
});

test('a turn that ended as if all were well is judged by its signs, and never by an ordinary answer', () => {
  const judged = (turn, signs = new ProviderSigns()) =>
    signs.hiddenFailure({ reply: '', printedError: '', hasUsedNothing: false, ...turn })?.reason;
  const erred = new ProviderSigns();
  erred.noteMeta({ codex: { threadStatus: { type: 'systemError' } } });

  expect(judged({})).toBeUndefined();
  expect(judged({ reply: 'I fixed the 429 in the rate limiter.', printedError: 'ERROR 429' })).toBeUndefined();
  expect(judged({ printedError: 'ERROR no language server' })).toBeUndefined();
  expect(judged({ printedError: 'ERROR statusCode=429' })).toBe('agent_quota');
  expect(judged({ printedError: 'ERROR statusCode=401' })).toBe('agent_login');
  expect(judged({ hasUsedNothing: true })).toBe('agent_error');
  expect(judged({ hasCalledTools: true, hasUsedNothing: true, printedError: 'telemetry error: 429' })).toBeUndefined();
  expect(judged({ hasCalledTools: true, printedError: 'ERROR stream error: rate limit' })).toBe('agent_quota');
  expect(judged({ reply: '429 Too Many Requests' }, erred)).toBe('agent_quota');
  expect(judged({ reply: 'stream disconnected' }, erred)).toBe('agent_error');
});

test('the delay doubles up to half an hour, once for turns that were refused together, and afresh after a lull', () => {
  const minutes = [];
  let spent;
  for (let now = noon; minutes.length < 7; now = spent.until) {
    spent = afterOneMore(spent, now, minute);
    minutes.push((spent.until - now) / minute);
    expect(afterOneMore(spent, now + 1, minute)).toEqual(spent);
  }
  expect(minutes).toEqual([1, 2, 4, 8, 16, 30, 30]);
  const later = spent.until + 600 * minute;
  expect(afterOneMore(spent, later, minute).until).toBe(later + minute);
  expect(afterOneMore(spent, later, minute, later + 5).until).toBe(later + 5);
  expect(afterOneMore(spent, later, minute, later - 5).until).toBe(later + minute);
});

test('models are read from a grouped option or from the older list, whatever else is there', () => {
  const options = [{ group: 'a', options: [{ value: 'small' }, null] }, { value: 'large' }, { value: 7 }];
  const current = new Models({ configOptions: [null, { id: 'm', category: 'model', currentValue: 'large', options }] });
  const older = new Models({ models: { currentModelId: 'one', availableModels: [{ modelId: 'one' }] } });

  expect(current).toMatchObject({ offered: ['small', 'large'], current: 'large' });
  expect(current.choosing('s', 'small')[0]).toBe('session/set_config_option');
  expect(older.choosing('s', 'one')).toEqual(['session/set_model', { sessionId: 's', modelId: 'one' }]);
  expect(() => new Models({ configOptions: 'none' }).require('one')).toThrow('offers no choice of models');
});
