import { sha256 } from '../../base/digest.js';
import type { Settings } from '../../core/settings/schema.js';
import { mostTtlSeconds } from '../../protocol/queue.js';
import type { Node } from '../plugins/api.js';
import type { Loaded } from '../plugins/load-plugin.js';

type Jobs = Settings['jobs'];
type ActionTerms = Pick<Loaded<'action'>['manifest'], 'id' | 'expectedDurationSeconds' | 'defaultPriority'>;

export function contentHash({ manifest, template }: Loaded<'action'>, nodes: Node[]): string {
  const content = nodes.map((node) => node.body_hash + node.frontmatter_hash).join('');
  return sha256(manifest.id + manifest.version + content + (template && sha256(template)));
}

export function resolveTtl(action: ActionTerms, jobs: Jobs, flag?: number): number {
  const base = action.expectedDurationSeconds ?? jobs.ttlSeconds;
  const computed = Math.max(Math.round(base * jobs.graceMultiplier), jobs.minimumTtlSeconds);
  return flag ?? settingFor(action, jobs.perActionTtl) ?? Math.min(computed, mostTtlSeconds);
}

export function resolvePriority(action: ActionTerms, jobs: Jobs, flag?: number): number {
  return flag ?? settingFor(action, jobs.perActionPriority) ?? action.defaultPriority ?? 0;
}

function settingFor({ id }: ActionTerms, byAction: Record<string, number>): number | undefined {
  return Object.hasOwn(byAction, id) ? byAction[id] : undefined;
}
