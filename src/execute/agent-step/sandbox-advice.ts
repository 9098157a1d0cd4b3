import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { realPath } from '../../base/state-paths.js';
import { directoryHiding } from '../../executors/bubblewrap.js';
import { confinementOf } from '../../executors/engines.js';
import { findProgram } from '../../executors/search-path.js';
import type { AgentRoute } from '../../protocol/agent-settings.js';
import type { AgentFailure } from '../agents/failure.js';
import type { Site } from '../launch.js';

/** An agent that works in a terminal often fails in a sandbox, for a cause that it can't know. */
export function sandboxAdvice(site: Site, route: AgentRoute, { reason }: AgentFailure): string {
  const { executor } = site.binding;
  if (executor.engine === 'process') {
    return '';
  }
  const sandbox = `The sandbox "${executor.name}"`;
  if (reason === 'agent_not_started') {
    const cause = whatIsHidden(site, route);
    return cause ? `${sandbox} ${cause}: list the directory where it is installed as \`readable\`.` : '';
  }
  if (reason === 'agent_login') {
    return `${sandbox} hides your home: if the login is there, list its directory as \`writable\`.`;
  }
  return executor.network ? '' : `${sandbox} has no network: an agent needs \`"network": true\` to reach its model.`;
}

/** Nothing for a program that the host lacks too. */
function whatIsHidden({ core: { paths }, binding }: Site, { command: [name = '', ...args], env }: AgentRoute) {
  const { environment, executor, plan, workspace } = binding;
  const { PATH = '' } = { ...environment, ...executor.env, ...plan.env, ...env };
  const program = findProgram(name, PATH, workspace.source);
  if (program === undefined) {
    return undefined;
  }
  if (executor.engine !== 'bubblewrap') {
    return `may hide ${program}, or something that it needs`;
  }
  const confinement = confinementOf(paths, paths.scratch, workspace.source);
  const files = [program, ...args.filter((word) => isAbsolute(word) && existsSync(word))];
  for (const file of files.flatMap((each) => [each, realPath(each)])) {
    const directory = directoryHiding(file, executor, confinement);
    if (directory !== undefined) {
      return `hides ${directory}, and so ${file}`;
    }
  }
  return 'shows the program, but may hide something that it needs, such as its Node';
}
