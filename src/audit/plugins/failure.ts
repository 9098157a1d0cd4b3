export type FailureStatus = 'invalid-manifest' | 'incompatible-spec' | 'load-error' | 'runtime-error' | 'timeout';

/** A fault of one plugin, for which it is disabled. */
export class PluginFailure extends Error {
  constructor(
    readonly status: FailureStatus,
    message: string,
  ) {
    super(message.slice(0, 2000));
  }
}
