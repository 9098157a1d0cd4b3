import type { Detector, FoundLink } from '../api.js';
import { atDirective, slash, subagentType } from './name-detectors.js';
import { atImport, markdownLink } from './path-detectors.js';

const referringFields: Record<string, Pick<FoundLink, 'kind' | 'reversed' | 'to'>> = {
  supersedes: { kind: 'supersedes' },
  supersededBy: { kind: 'supersedes', reversed: true },
  'superseded-by': { kind: 'supersedes', reversed: true },
  superseded_by: { kind: 'supersedes', reversed: true },
  requires: { kind: 'references' },
  related: { kind: 'references' },
  conflictsWith: { kind: 'references' },
  skills: { kind: 'references', to: 'skill' },
  agent: { kind: 'invokes', to: 'agent' },
};

/** Other agents keep the same layout, and have built-in names of their own. */
const ofOtherTool = /(^|\/)\.(opencode|cursor|codex|gemini)\//;

/** No name of a node has a remark or a version: `gh (GitHub CLI)`, `node >= 20`, `left-pad@^1.0`. */
const withRemark = /[(<>=]|.@/;
/** `requires` mostly lists programs, packages and accounts, so there only these forms show that a node is meant. */
const plainlyOfProject = /\.md$|^\.{1,2}\/|^(\.claude|skills|agents|commands)\/|^[/@][^/.]+$/i;

const frontmatter: Detector = {
  id: 'frontmatter',
  kind: 'detector',
  version: '1.2.0',
  description: 'References in front matter, at its top or under metadata.',
  emitsLinkKinds: ['references', 'supersedes', 'invokes'],
  defaultConfidence: 'high',
  scope: 'frontmatter',
  detect: ({ path, frontmatter: top }) =>
    Object.entries(referringFields).flatMap(([field, link]) => {
      const nested = (top.metadata as Record<string, unknown> | null | undefined)?.[field];
      return [
        ...targetsIn(nested).map((target) => ({ ...link, ...reading(target), tentative: isDescription(target) })),
        // A bare name at the top may well be a program, or a skill that is installed elsewhere.
        ...targetsIn(top[field]).map((target): FoundLink => {
          const found = { ...link, ...reading(target) };
          const tentative = isDescription(target) || (field === 'requires' && !plainlyOfProject.test(target));
          return found.by === 'path' || link.kind === 'supersedes'
            ? { ...found, tentative }
            : { ...found, confidence: 'medium', tentative: tentative || ofOtherTool.test(path) };
        }),
      ];
    }),
};

function isDescription(target: string): boolean {
  return withRemark.test(target) && !plainlyOfProject.test(target);
}

function targetsIn(value: unknown): string[] {
  const items = typeof value === 'string' ? value.split(',') : Array.isArray(value) ? value : [];
  return items.flatMap((item) => (typeof item === 'string' && item.trim() !== '' ? [item.trim()] : []));
}

function reading(target: string): Pick<FoundLink, 'target' | 'by'> {
  return { target, by: /^[/@][^/.]+$/.test(target) ? 'trigger' : /\/|\.md$/i.test(target) ? 'path' : 'name' };
}

export default [frontmatter, markdownLink, atImport, slash, atDirective, subagentType];
