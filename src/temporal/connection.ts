import { accessSync, constants } from 'node:fs';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import { NativeConnection } from '@temporalio/worker';
import { messageOf, SalError } from '../base/errors.js';

/** Each flag stands for the variable that Temporal's own tools read, and overrides it. */
const variables = {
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

export type ConnectionFlags = Partial<Record<keyof typeof variables, string | boolean>>;

const where = 'See docs/temporal.md#connecting.';

function readConfiguration(flags: ConnectionFlags) {
  const overrideEnvVars = { ...process.env } as Record<string, string>;
  for (const [flag, variable] of Object.entries(variables).filter(([flag]) => flag in flags)) {
    overrideEnvVars[variable] = String(flags[flag as keyof ConnectionFlags]);
  }
  try {
    // Temporal takes a file that is not there for an empty one, which would quietly mean no TLS.
    for (const [variable, path] of Object.entries(overrideEnvVars)) {
      if (path && /^TEMPORAL_(CONFIG_FILE|TLS_\w+_PATH)$/.test(variable)) {
        accessSync(path, constants.R_OK);
      }
    }
    return loadClientConnectConfig({ overrideEnvVars });
  } catch (error) {
    throw new SalError('invalid_input', `Can't read how to reach Temporal: ${messageOf(error)}.`, where);
  }
}

export async function connectToTemporal(flags: ConnectionFlags) {
  const { connectionOptions, namespace } = readConfiguration(flags);
  const address: string | undefined = connectionOptions.address;
  if (!address) {
    throw new SalError('invalid_input', "Temporal's address is missing.", 'Add --address HOST:PORT.');
  }
  try {
    const connection = await NativeConnection.connect(connectionOptions);
    return { connection, address, namespace: (namespace || 'default') as string };
  } catch (error) {
    throw temporalError(`Can't connect to Temporal at ${address}`, error);
  }
}

/** Without the bytes and headers that Temporal prints after a server's own words. */
export function temporalError(operation: string, error: unknown): SalError {
  const cause = messageOf(error).replace(/, (details|metadata): .*/s, ' }');
  return new SalError('unreachable', `${operation}: ${cause}`, where);
}
