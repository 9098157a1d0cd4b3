import { loadClientConfigProfile, toClientOptions } from '@temporalio/envconfig';
import { NativeConnection } from '@temporalio/worker';
import { messageOf, SalError } from '../base/errors.js';
import { type ConnectionFlags, connectionVariables } from './connection-variables.js';

const where = 'See docs/temporal.md#connecting.';

function readConfiguration(flags: ConnectionFlags) {
  try {
    const profile = loadClientConfigProfile({ overrideEnvVars: connectionVariables(flags, process.env) });
    if (!profile.tls?.clientCert !== !profile.tls?.clientKey) {
      throw new Error("a client's certificate and its key go together, and only one is given");
    }
    return toClientOptions(profile);
  } catch (error) {
    throw new SalError('invalid_input', `Can't read how to reach Temporal: ${faultIn(error)}.`, where);
  }
}

/** Without the lines that the TOML parser quotes, which may hold a key. */
function faultIn(error: unknown): string {
  const [fault = ''] = messageOf(error).split('\n');
  const { line } = error as { line?: number };
  if (line !== undefined) {
    return `line ${line} of its configuration file: ${fault}`;
  }
  return error instanceof TypeError ? 'its configuration file has no table such as [profile.default]' : fault;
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
