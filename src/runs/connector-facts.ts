import type { Core } from '../core/core.js';
import { stored } from '../core/stored-json.js';
import { getJobRow } from '../drafts/jobs.js';
import type { Connector } from '../protocol/effects.js';
import type { Occurrence } from '../protocol/records.js';
import type { ConnectorFacts } from './life/happenings.js';

/** Undefined for a run that has no connector, or whose binding is damaged. */
export function connectorFacts(core: Core, { job_id }: Occurrence): ConnectorFacts | undefined {
  const connector = job_id === null ? undefined : stored.binding(getJobRow(core, job_id).binding)?.connector;
  return connector && { name: connector.name, hasLookup: hasLookup(connector) };
}

export function hasLookup({ lookup, builtin }: Connector): boolean {
  return (lookup ?? builtin) !== undefined;
}
