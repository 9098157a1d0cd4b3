export const occurrenceStates = [
  'reserved',
  'queued',
  'running',
  'waiting',
  'blocked',
  'failed',
  'succeeded',
  'succeeded_with_exception',
  'skipped',
  'cancelled',
] as const;
