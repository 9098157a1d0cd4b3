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

/** A fault is remembered, so mending the plugin is not enough. */
export function mendAndEnable(id: string): string {
  return `Mend it, then run \`sal plugins enable ${id}\`.`;
}
