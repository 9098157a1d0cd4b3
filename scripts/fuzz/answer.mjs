import assert from 'node:assert/strict';
import { createContext, Script } from 'node:vm';
import { SalError } from '../../dist/base/errors.js';

const mostProcessorMs = 1000;
const mostGrowthKiB = 256 * 1024;
const hangMs = 30_000;

/** A script's timeout can stop even a regular expression. */
const script = new Script('read()');
const context = createContext({});

/** What a parser returns, as `value`, or its `refusal`. Throws if it crashes, is slow or takes much memory. */
export function answerOf(read, extraMs = 0) {
  const before = process.resourceUsage();
  const answer = {};
  try {
    context.read = read;
    answer.value = script.runInContext(context, { timeout: hangMs + 10 * extraMs });
  } catch (error) {
    if (!(error instanceof SalError) || error.code === 'internal') {
      throw error;
    }
    assert.doesNotMatch(error.message, /Cannot read prop|is not a function|is not iterable|\bNaN\b/, error);
    answer.refusal = error;
  }
  const after = process.resourceUsage();
  const processorMs = (after.userCPUTime - before.userCPUTime) / 1000;
  assert(processorMs < mostProcessorMs + extraMs, `It took ${Math.round(processorMs)} ms.`);
  assert(after.maxRSS - before.maxRSS < mostGrowthKiB, `It took ${after.maxRSS - before.maxRSS} KiB.`);
  return answer;
}
