import valid from 'semver/functions/valid.js';
import type { Issue } from '../plugins/api.js';
import type { FrontMatter, ReadFrontMatter } from './front-matter.js';

export function frontMatterIssues(path: string, { frontmatter, problem }: ReadFrontMatter): Issue[] {
  const issue = (severity: Issue['severity'], text: string): Issue => ({
    rule_id: 'frontmatter-invalid',
    severity,
    nodes: [path],
    message: `In ${path}, ${text}.`,
  });
  const line = Number(/\bline (\d+)/.exec(problem ?? '')?.[1]);
  const issues = problem ? [{ ...issue('warn', problem), ...(line > 0 && { line }) }] : [];
  const version = (frontmatter.metadata as FrontMatter | null | undefined)?.version;
  if (version !== undefined && !(typeof version === 'string' && valid(version))) {
    const written = JSON.stringify(version).slice(0, 80);
    // Skills are widely written with "1.0", which says what it means. Unquoted, 1.10 would be read as 1.1.
    const severity = /^"\d+\.\d+"$/.test(written) ? 'info' : 'warn';
    issues.push(issue(severity, `metadata.version is ${written}, and not a semantic version such as "1.0.0"`));
  }
  return issues;
}
