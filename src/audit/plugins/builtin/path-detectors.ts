import type { Detector, FoundLink } from '../api.js';
import { proseLines, withoutCodeSpans } from './prose.js';

const inlineLink =
  /\]\(\s{0,9}(?:<([^<>]{1,1000})>|((?:[^\s()]|\([^\s()]{0,200}\)){1,1000}))(?:\s{1,9}["'(][^)]{0,300})?\s{0,9}\)/g;
const linkDefinition = /^ {0,3}\[[^\]^][^\]]*\]:\s*(?:<([^<>]+)>|(\S*[./]\S+))\s*(?:["'(].*)?$/g;
const variable = String.raw`(?:\$\{?CLAUDE_(?:SKILL_DIR|PLUGIN_ROOT|PROJECT_DIR)\}?|\{baseDir\})/`;
const leadingVariable = new RegExp(`^${variable}`);
/** A URL, a place on the same page, or something that a template or shell fills in. */
const notAFile = /^([a-z][a-z\d+.-]*:|\/\/|#|~)|[{}$*<>]/i;
/** What examples hold, and the routes of a website: `url`, `path/to/file.md`, `...`, `/docs/hooks`. */
const standIn = /^[^./]*$|(^|\/)path\/to\/|\.{3}|…|[[\]]|(^|[/_-])(xxx|XXX|NNN|YYYY)|^\/[^.]*$|^www\./;
/** The links of a template hold in the place where it is filled in. */
const template = /(^|\/)(templates?|assets)\/|(^|[/._-])template\.md$/i;
/** The end of the text before a link in a quoted sentence, which is wording for some other file. */
const openQuotation = /(^|\s)["“]\p{L}[^"”]*$/u;

export const markdownLink: Detector = {
  id: 'markdown-link',
  kind: 'detector',
  version: '1.2.0',
  description: 'Markdown links to files, outside code.',
  emitsLinkKinds: ['references'],
  defaultConfidence: 'high',
  scope: 'body',
  detect: ({ path, kind, body }) =>
    proseLines(body)
      .map(withoutCodeSpans)
      .flatMap((text, index) =>
        [...text.matchAll(inlineLink), ...text.matchAll(linkDefinition)].flatMap((match): FoundLink[] => {
          const written = match[1] ?? match[2] ?? '';
          const target = fileOf(written);
          if (target === '' || notAFile.test(written.replace(leadingVariable, ''))) {
            return [];
          }
          const isQuoted = openQuotation.test(text.slice(Math.max(0, match.index - 200), match.index));
          const tentative = isQuoted || standIn.test(target) || (kind === 'note' && template.test(path));
          return [{ target, kind: 'references', line: index + 1, tentative }];
        }),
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

const fileImport = new RegExp(String.raw`(?<=^|\s)@((?:${variable})?[\w./-]{1,1000}\.md)(?![\w/-]|\.\w)`, 'g');
/** Only these are read in the project that holds them. A plugin's `@plan.md` is a file of whichever project uses it. */
const readInPlace = /(^|\/)(\.claude\/|(CLAUDE(\.local)?|AGENTS)\.md$)/;

export const atImport: Detector = {
  id: 'at-import',
  kind: 'detector',
  version: '1.1.0',
  description: 'Markdown files that are imported as @path/to/file.md, outside code.',
  emitsLinkKinds: ['references'],
  defaultConfidence: 'medium',
  scope: 'body',
  detect: ({ path, body }) =>
    proseLines(body).flatMap((text, index) =>
      [...withoutCodeSpans(text).matchAll(fileImport)].map(([, target = '']): FoundLink => {
        const isOwn = readInPlace.test(path) || /^\.\.?\/|PLUGIN_ROOT|SKILL_DIR/.test(target);
        return { target, kind: 'references', line: index + 1, tentative: !isOwn || standIn.test(target) };
      }),
    ),
};
