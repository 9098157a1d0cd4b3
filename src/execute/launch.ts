import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf } from '../base/errors.js';
import type { Confinement } from '../executors/confinement.js';
import { confine, confinementOf, proveExecutor } from '../executors/engines.js';
import { accountEnvironment } from '../executors/environment.js';
import { argvOf, type Launch } from '../executors/run-process.js';
import { searchPath } from '../executors/search-path.js';
import type { Command } from '../protocol/plan.js';
import type { Binding, BoundWorkspace } from '../protocol/records.js';
import { Halt } from '../runs/halt.js';
import { ownCopiesIn } from '../workspace/relocation/own-copies.js';
import { plainName, providePlainNames } from '../workspace/relocation/plain-name.js';
import type { Run } from './run.js';

export interface CommandSpec {
  command: Command;
  cwd?: string;
  timeout_ms?: number;
  /** Added to the plan's environment. */
  env?: Record<string, string>;
  /** The names of secrets that it gets besides the plan's. */
  secrets?: string[];
  /** The root that it runs in, if that is not the run's own. */
  root?: string;
}

/** Whose commands they are: a run's, or those of the agent of an entry of the queue. */
export interface Site extends Pick<Run, 'core' | 'secrets' | 'requireGrant'> {
  binding: Pick<Binding, 'plan' | 'executor' | 'environment' | 'path_targets'> & {
    workspace: Pick<BoundWorkspace, 'source' | 'tree_digest'>;
  };
}

/** A command as the site's executor starts it. `variables` are sal's own, which nothing overrides. */
export function launchAt(
  site: Site,
  spec: CommandSpec & { root: string },
  variables: Record<string, string>,
  admit = (launch: Launch) => launch,
): Launch {
  const { core, binding } = site;
  const { command, cwd = '.', secrets = [], root } = spec;
  const own = { ...spec.env, ...site.secrets.environment([...(binding.plan.secrets ?? []), ...secrets]) };
  const env = { ...environmentOf(site, root, own), ...variables, SAL_WORKER_ID: core.workerId };
  const launch = { argv: argvOf(command), cwd: join(root, cwd), env };
  try {
    providePlainNames(core.paths);
    return admit(confine(launch, binding.executor, confinementAt(site, root)));
  } catch (error) {
    throw Halt.for('executor_unavailable', messageOf(error));
  }
}

/** The host may have changed since the work was admitted, and a sandbox that fails must not pass for a failed step. */
export async function requireWorkingExecutor(site: Site, root: string): Promise<void> {
  await proveExecutor(site.binding.executor, confinementAt(site, root)).catch((error) => {
    site.requireGrant();
    throw Halt.for('executor_unavailable', messageOf(error));
  });
}

function confinementAt({ core: { paths }, binding: { workspace } }: Site, root: string): Confinement {
  const isCopy = workspace.tree_digest !== null;
  const mirrors = isCopy ? [plainName(paths, root), ...[workspace.source].filter((source) => existsSync(source))] : [];
  return { ...confinementOf(paths, root, workspace.source), mirrors: mirrors.filter((path) => path !== root) };
}

function environmentOf({ binding, core }: Site, root: string, own: Record<string, string>): Record<string, string> {
  const { source, tree_digest } = binding.workspace;
  const given = { ...binding.environment, ...binding.executor.env, ...binding.plan.env, ...own };
  const copy =
    tree_digest === null ? undefined : { source, root: plainName(core.paths, root), state: core.paths.state };
  return {
    ...accountEnvironment(),
    // Without this, git in a root that has no repository of its own would find the one around the state directory.
    ...(root !== source && isInRepository(dirname(root)) && { GIT_CEILING_DIRECTORIES: dirname(root) }),
    ...(copy && ownCopiesIn(root)),
    ...given,
    PATH: searchPath(given.PATH ?? '', binding.path_targets, copy),
  };
}

function isInRepository(directory: string): boolean {
  return existsSync(join(directory, '.git')) || (directory !== '/' && isInRepository(dirname(directory)));
}
