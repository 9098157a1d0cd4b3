import { SalError } from '../../base/errors.js';
import * as z from '../../base/zod.js';
import { fanOut, nodesSuiting, runLocalAction } from '../plugins/actions.js';
import type { AuditResult, Issue } from '../plugins/api.js';
import { PluginDisabled } from '../plugins/registry.js';
import { reportChecker } from '../plugins/report-schemas.js';
import { requireOffered } from './offered.js';
import type { Project } from './project.js';
import { evaluateRule } from './rules.js';
import { type Scan, scanProject } from './scan.js';

type Outcome = { issues: Issue[] } & Pick<AuditResult['steps'][number], 'reports'>;

const isError = (issue: Issue) => issue.severity === 'error';

/** The issues of reading the project count in every audit. A step that can't run is an error, never a pass. */
export async function runAudit(project: Project, id: string) {
  const { registry } = project;
  const audit = registry.get('audit', id);
  const scan = await scanProject(project, { withRules: false });
  if (audit.owner.plugin.status !== 'enabled') {
    throw new PluginDisabled(audit.owner.plugin);
  }
  requireOffered(audit.manifest, scan.graph);
  const result = await runSteps(project, scan, id);
  const [report] = audit.methods.includes('report')
    ? await registry.call(audit, { method: 'report', inputs: [result], returns: z.unknown() })
    : [result];
  const problem = reportChecker(audit.schema, 'audit')(report);
  if (problem) {
    throw new SalError('invalid_input', `The report of the audit ${id} does not fit its schema: ${problem}.`);
  }
  const { version, exitCodeMap } = audit.manifest;
  const { status, steps, issues } = result;
  return { audit: { id, version, status, exit_code: exitCodeMap[status], steps }, issues, report };
}

async function runSteps(project: Project, scan: Scan, audit: string): Promise<AuditResult> {
  const steps: AuditResult['steps'] = [];
  let issues = scan.graph.issues;
  let isStopped = false;
  for (const { kind, id, failFast } of project.registry.get('audit', audit).manifest.composes) {
    if (isStopped) {
      steps.push({ kind, id, status: 'skipped' });
      continue;
    }
    const outcome: Outcome =
      kind === 'rule'
        ? { issues: await evaluateRule(project, project.registry.get('rule', id), scan.graph) }
        : await runAction(project, scan, id, failFast);
    const firstError = outcome.issues.findIndex(isError);
    isStopped = failFast && firstError !== -1;
    issues = issues.concat(isStopped ? outcome.issues.slice(0, firstError + 1) : outcome.issues);
    steps.push({ kind, id, status: firstError === -1 ? 'pass' : 'fail', reports: outcome.reports });
  }
  return { audit, status: issues.some(isError) ? 'fail' : 'pass', steps, issues };
}

async function runAction({ registry }: Project, scan: Scan, id: string, failFast: boolean): Promise<Outcome> {
  const action = registry.get('action', id);
  const check = reportChecker(action.schema, 'action');
  const outcome: Required<Outcome> = { issues: [], reports: [] };
  for (const group of fanOut(action, await nodesSuiting(registry, action, scan.withBodies))) {
    const nodes = group.map(({ path }) => path);
    const report = await runLocalAction(registry, action, group);
    const problem = check(report);
    outcome.reports.push({ nodes, report });
    if (problem) {
      const message = `The report of ${id} on ${nodes.join(', ')} is invalid: ${problem}.`;
      outcome.issues.push({ rule_id: 'report-invalid', severity: 'error', nodes, message });
      if (failFast) {
        break;
      }
    }
  }
  return outcome;
}
