import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { printable } from '../../base/printable.js';
import type { Issue } from '../plugins/api.js';

const commands = { error: 'error', warn: 'warning', info: 'notice' };

const asData = (text: string) => printable(text.replace(/[%\r\n]/g, encodeURIComponent));
const asProperty = (text: string) => asData(text).replace(/[:,]/g, encodeURIComponent);

/** The workflow commands with which GitHub Actions annotates a pull request: one for each file of each issue. */
export function githubAnnotations(project: string, issues: Issue[]): string[] {
  const top = repositoryOf(project) ?? project;
  return issues.flatMap(({ severity, rule_id, nodes, line, message }) => {
    const places = nodes.map(
      (path, index) => `file=${asProperty(relative(top, join(project, path)))},line=${(index === 0 && line) || 1},`,
    );
    return (places.length > 0 ? places : ['']).map(
      (place) => `::${commands[severity]} ${place}title=${asProperty(rule_id)}::${asData(message)}`,
    );
  });
}

/** GitHub names a file from the top of its repository, which may be above the project. */
function repositoryOf(directory: string): string | undefined {
  if (existsSync(join(directory, '.git'))) {
    return directory;
  }
  return directory === '/' ? undefined : repositoryOf(dirname(directory));
}
