import type { Confidence, Detector, FoundLink, LinkKind } from '../api.js';
import { proseLines, withoutCodeSpans } from './prose.js';

const referringFields: Record<string, Pick<FoundLink, 'kind' | 'reversed'>> = {
  supersedes: { kind: 'supersedes' },
  supersededBy: { kind: 'supersedes', reversed: true },
  'superseded-by': { kind: 'supersedes', reversed: true },
  superseded_by: { kind: 'supersedes', reversed: true },
  requires: { kind: 'references' },
  related: { kind: 'references' },
  conflictsWith: { kind: 'references' },
  skills: { kind: 'references' },
  agent: { kind: 'invokes' },
};

const frontmatter: Detector = {
  id: 'frontmatter',
  kind: 'detector',
  version: '1.0.0',
  description: 'References in front matter, at its top or under metadata.',
  emitsLinkKinds: ['references', 'supersedes', 'invokes'],
  defaultConfidence: 'high',
  scope: 'frontmatter',
  detect: ({ frontmatter: top }) =>
    Object.entries(referringFields).flatMap(([field, link]) => {
      const nested = (top.metadata as Record<string, unknown> | null | undefined)?.[field];
      return [
        ...targetsIn(nested).map((target) => ({ ...link, ...reading(target) })),
        // A bare name at the top may well be a program, or a skill that is installed elsewhere.
        ...targetsIn(top[field]).map((target): FoundLink => {
          const found = { ...link, ...reading(target) };
          return found.by === 'path' || link.kind === 'supersedes' ? found : { ...found, confidence: 'medium' };
        }),
      ];
    }),
};

function targetsIn(value: unknown): string[] {
  const items = typeof value === 'string' ? value.split(',') : Array.isArray(value) ? value : [];
  return items.flatMap((item) => (typeof item === 'string' && item.trim() !== '' ? [item.trim()] : []));
}

function reading(target: string): Pick<FoundLink, 'target' | 'by'> {
  return { target, by: /^[/@][^/.]+$/.test(target) ? 'trigger' : /\/|\.md$/i.test(target) ? 'path' : 'name' };
}

const inlineLink =
  /\]\(\s{0,9}(?:<([^<>]{1,1000})>|((?:[^\s()]|\([^\s()]{0,200}\)){1,1000}))(?:\s{1,9}["'(][^)]{0,300})?\s{0,9}\)/g;
const linkDefinition = /^ {0,3}\[[^\]^][^\]]*\]:\s*(?:<([^<>]+)>|(\S*[./]\S+))\s*(?:["'(].*)?$/g;
/** A URL, a place on the same page, or something that a template or shell fills in. */
const notAFile = /^([a-z][a-z\d+.-]*:|\/\/|#|~)|[{}$*]/i;

const markdownLink: Detector = {
  id: 'markdown-link',
  kind: 'detector',
  version: '1.0.0',
  description: 'Markdown links to files, outside code.',
  emitsLinkKinds: ['references'],
  defaultConfidence: 'high',
  scope: 'body',
  detect: ({ body }) =>
    proseLines(body)
      .map(withoutCodeSpans)
      .flatMap((text, index) =>
        [...text.matchAll(inlineLink), ...text.matchAll(linkDefinition)]
          .map(([, bracketed, bare]) => bracketed ?? bare ?? '')
          .filter((target) => !notAFile.test(target))
          .map((target): FoundLink => {
            // Examples often hold [text](url), which is no claim that a file of that name exists.
            const confidence = /[\w-][./][\w-]|\/$/.test(target) ? 'high' : 'medium';
            return { target: fileOf(target), kind: 'references', line: index + 1, confidence };
          })
          .filter(({ target }) => target !== ''),
      ),
};

function fileOf(target: string): string {
  const path = target.replace(/[#?].*$/, '');
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

const fileImport = /(?<=^|\s)@([\w./-]{1,1000}\.md)(?![\w/-]|\.\w)/g;

const atImport: Detector = {
  id: 'at-import',
  kind: 'detector',
  version: '1.0.0',
  description: 'Markdown files that are imported as @path/to/file.md, outside code.',
  emitsLinkKinds: ['references'],
  defaultConfidence: 'medium',
  scope: 'body',
  detect: ({ body }) =>
    proseLines(body).flatMap((text, index) =>
      [...withoutCodeSpans(text).matchAll(fileImport)].map(
        ([, target = '']): FoundLink => ({ target, kind: 'references', line: index + 1 }),
      ),
    ),
};

function triggerDetector(id: string, sigil: string, kind: LinkKind, description: string): Detector {
  const word = String.raw`[\p{L}\p{N}][\p{L}\p{M}\p{N}_-]{0,100}`;
  const before = String.raw`(?<=^|[\s"'\x60*[]|(?<!\])\()`;
  const pattern = new RegExp(
    String.raw`${before}${sigil}(?=\p{L})${word}(?::${word}){0,8}(?![\p{L}\p{M}\p{N}_/@-]|[.:]\w)`,
    'gu',
  );
  return {
    id,
    kind: 'detector',
    version: '1.0.0',
    description,
    emitsLinkKinds: [kind],
    defaultConfidence: 'medium',
    scope: 'body',
    detect({ body }) {
      const lines = proseLines(body);
      const usesIn = (texts: string[], confidence: Confidence) =>
        texts.flatMap((text, index) =>
          [...text.matchAll(pattern)].map(
            ([target]): FoundLink => ({ target, by: 'trigger', kind, confidence, line: index + 1 }),
          ),
        );
      // In a code span it is as likely a route or a decorator. Of two links to one target, the first is kept.
      return [...usesIn(lines.map(withoutCodeSpans), 'medium'), ...usesIn(lines, 'low')];
    },
  };
}

export default [
  frontmatter,
  markdownLink,
  atImport,
  triggerDetector('slash', '/', 'invokes', 'Uses of /command, outside fenced code.'),
  triggerDetector('at-directive', '@', 'mentions', 'Mentions of @agent, outside fenced code.'),
];
