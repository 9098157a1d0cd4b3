// The options of the commands that make a schedule's template.

import { type Command, Option } from 'commander';
import { parseTimeLimit, unlimitedMs } from '../base/quantities.js';
import type { OnFailure } from '../protocol/schedules.js';
import { usageError, wholeNumber } from './options.js';
import { bindingChoices, type PlanOptions } from './plan-input.js';
import { type TimingOptions, withTimingOptions } from './timing-input.js';

export interface TemplateOptions extends PlanOptions, TimingOptions {
  source?: string;
  onFailure?: OnFailure;
  onInterrupt?: OnFailure;
  expect?: number;
  keep?: number;
}

export function withTemplateOptions(command: Command): Command {
  const policy = (flags: string, help: string) =>
    new Option(flags, `${help} (default: hold)`).choices(['hold', 'close']);
  return withTimingOptions(command)
    .option('--source <mode>', 'what each run works on: frozen, live, git:REF or in-place (default for a plan: frozen)')
    .addOption(policy('--on-failure <policy>', 'hold the schedule for you, or close the run'))
    .addOption(policy('--on-interrupt <policy>', 'the same, for a run that a reboot or crash cuts short'))
    .option('--expect <duration>', 'report it if it has no success for this long, or none', parseTimeLimit)
    .option('--keep <n>', "keep its last N runs, whatever the host's retention; 0 leaves them to that", wholeNumber);
}

export function templateFrom(options: TemplateOptions) {
  const { source, onFailure, onInterrupt, expect, keep } = options;
  const record = { expect_ms: expect === unlimitedMs ? null : expect, keep: keep === 0 ? null : keep };
  return { source, on_failure: onFailure, on_interrupt: onInterrupt, ...record, ...bindingChoices(options) };
}

/** For a schedule of one command. */
export function requireSource({ source }: TemplateOptions): void {
  if (!source) {
    const hint =
      '`--source in-place` runs it in the directory itself, as cron does. ' +
      'With `live`, `git:REF` or `frozen`, what it writes stays in a private copy until `sal apply`.';
    throw usageError('Say where the command works, with --source.', hint);
  }
}
