/** Fixed bounds. Those that an operator may change are settings. */
export const limits = {
  requestBytes: 1024 * 1024,
  documentBytes: 512 * 1024,
  pageItems: 32,
  eventPageItems: 256,
  chunkBytes: 256 * 1024,
  waitMs: 60_000,
  planSteps: 32,
  planChecks: 64,
  keyLength: 200,
  connections: 4096,
  requestsInFlightPerConnection: 256,
  unsentBytesPerConnection: 8 * 1024 * 1024,
  queuedOccurrences: 100_000,
  leaseMs: 15_000,
  socketPathBytes: 103,
  failureOutputBytes: 4096,
} as const;
