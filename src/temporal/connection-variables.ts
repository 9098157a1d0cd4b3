import { accessSync, constants } from 'node:fs';
import { codeOf } from '../base/errors.js';

/** Each flag stands for the variable that Temporal's own tools read, and overrides it. */
const variableOfFlag = {
  address: 'TEMPORAL_ADDRESS',
  namespace: 'TEMPORAL_NAMESPACE',
  profile: 'TEMPORAL_PROFILE',
  configFile: 'TEMPORAL_CONFIG_FILE',
  apiKey: 'TEMPORAL_API_KEY',
  tls: 'TEMPORAL_TLS',
  tlsCertPath: 'TEMPORAL_TLS_CLIENT_CERT_PATH',
  tlsKeyPath: 'TEMPORAL_TLS_CLIENT_KEY_PATH',
  tlsCaPath: 'TEMPORAL_TLS_SERVER_CA_CERT_PATH',
  tlsServerName: 'TEMPORAL_TLS_SERVER_NAME',
};

export type ConnectionFlags = Partial<Record<keyof typeof variableOfFlag, string | boolean>>;

/** The environment as Temporal's library must see it, with the flags in it. An empty variable counts as unset. */
export function connectionVariables(flags: ConnectionFlags, environment: NodeJS.ProcessEnv): Record<string, string> {
  const given = Object.entries(variableOfFlag)
    .filter(([flag]) => flag in flags)
    .map(([flag, name]) => [name, String(flags[flag as keyof ConnectionFlags])] as const);
  const trimmed = [...Object.entries(environment), ...given].map(([name, value = '']) => [name, value.trim()] as const);
  const variables = Object.fromEntries(trimmed.filter(([, value]) => value !== ''));
  if (variables.TEMPORAL_TLS) {
    variables.TEMPORAL_TLS = variables.TEMPORAL_TLS.toLowerCase();
    // The library takes any other word for "false", and would send a key in the clear.
    if (!/^(true|false|1|0)$/.test(variables.TEMPORAL_TLS)) {
      throw new Error('TEMPORAL_TLS must be true or false');
    }
  }
  for (const [name, path] of Object.entries(variables)) {
    if (/^TEMPORAL_(CONFIG_FILE|TLS_\w+_PATH)$/.test(name)) {
      requireReadable(name, path);
    }
  }
  return variables;
}

/** The library takes a file that is not there for an empty one, which would quietly mean no TLS. */
function requireReadable(name: string, path: string): void {
  try {
    accessSync(path, constants.R_OK);
  } catch (error) {
    // What is no path may be the private key itself.
    const isContent = /\n|-----BEGIN|^[\w+/=]{200}/.test(path);
    throw new Error(isContent ? `${name} must name a file, and not hold one` : `can't read ${path} (${codeOf(error)})`);
  }
}
