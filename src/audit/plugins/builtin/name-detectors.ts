import type { Confidence, Detector, FoundLink } from '../api.js';
import { isProvidedByHost } from './host-names.js';
import { proseLines, withoutCodeSpans } from './prose.js';

const word = String.raw`[\p{L}\p{N}][\p{L}\p{M}\p{N}_-]{0,100}`;
const name = String.raw`(?=\p{L})${word}(?:::?${word}){0,8}`;
/** What examples write in place of a name. */
const standIn =
  /^[/@]?(agent-)?((my|your|some|example|other)-.*|(.*[-:])?(name|type)|(sub)?agent|command|cmd|skill|slash|string|foo|bar|x+|y)$/i;

/** Not the start of a path, an address or a pattern such as `/git:*`. */
const nameEnds = String.raw`(?![\p{L}\p{M}\p{N}_/@-]|[.:]\w|:[*<{[$]|(?<=-)[*<{[$])`;
const triggerPattern = (sigil: string) =>
  new RegExp(String.raw`(?<=^|[\s"'\x60*[]|(?<!\])\()${sigil}${name}${nameEnds}`, 'gu');
const patterns = { '/': triggerPattern('/'), '@': triggerPattern('@') };

interface Wording {
  sigil: keyof typeof patterns;
  /** What, just before a word or just after it, shows that it is meant as a trigger. */
  before: RegExp;
  after: RegExp;
}

/** Most words with a sigil are routes, decorators, versions and people, so each is tentative unless its sentence vouches. */
function triggersIn(body: string, kind: FoundLink['kind'], { sigil, before, after }: Wording): FoundLink[] {
  const pattern = patterns[sigil];
  const lines = body.includes(sigil) ? proseLines(body) : [];
  const usesIn = (texts: string[], confidence: Confidence) =>
    texts.flatMap((text, line) =>
      (text.includes(sigil) ? [...text.matchAll(pattern)] : []).map(({ 0: target, index }): FoundLink => {
        const end = index + target.length;
        const isVouched =
          target.startsWith('@agent-') ||
          before.test(text.slice(Math.max(0, index - 24), index)) ||
          after.test(text.slice(end, end + 24));
        const tentative = !isVouched || standIn.test(target) || isProvidedByHost(target);
        return {
          target,
          by: 'trigger',
          kind,
          confidence: tentative ? confidence : 'medium',
          line: line + 1,
          tentative,
        };
      }),
    );
  // Of two links to one target the first is kept, and a word in a code span is the less sure.
  const uses = [...usesIn(lines.map(withoutCodeSpans), 'medium'), ...usesIn(lines, 'low')];
  return uses.filter(({ target }) => !(standIn.test(target) && target.includes(':')));
}

const common = { kind: 'detector', version: '1.1.0', defaultConfidence: 'medium', scope: 'body' } as const;

export const slash: Detector = {
  ...common,
  id: 'slash',
  description: 'Uses of /command, outside fenced code.',
  emitsLinkKinds: ['invokes'],
  detect: ({ body }) =>
    triggersIn(body, 'invokes', {
      sigil: '/',
      before: /\b(run|invoke) [*`]{0,3}$/i,
      after: /^[*`]{0,3} (slash command|command|skill)\b/i,
    }),
};

export const atDirective: Detector = {
  ...common,
  id: 'at-directive',
  description: 'Mentions of @agent, outside fenced code.',
  emitsLinkKinds: ['mentions'],
  detect: ({ body }) =>
    triggersIn(body, 'mentions', {
      sigil: '@',
      before: /\b(delegate (\w+ )?to|invoke|spawn) [*`]{0,3}$/i,
      after: /^[*`]{0,3} (sub-?)?agent\b/i,
    }),
};

const delegation = new RegExp(
  String.raw`\bsubagent_type[\\"'\x60*]{0,4}( ?[:=]| (?=["'\x60]))[ *]{0,9}(\\?["'\x60]{0,2})(${name})${nameEnds}(.?)`,
  'gu',
);

export const subagentType: Detector = {
  ...common,
  id: 'subagent-type',
  version: '1.0.0',
  description: 'Delegation to an agent by subagent_type, in code or not.',
  emitsLinkKinds: ['invokes'],
  defaultConfidence: 'high',
  detect: ({ body }) =>
    (body.includes('subagent_type') ? body.split('\n') : []).flatMap((text, index) =>
      [...text.matchAll(delegation)].map(([, sign = '', quote, target = '', next = '']): FoundLink => {
        // Without quotes it may be a variable, or the first word of a sentence.
        const isLiteral = quote !== '' || /[-:]/.test(target) || (sign === ':' && /^[a-z\d]+`?$/.test(target + next));
        const tentative = !isLiteral || standIn.test(target) || isProvidedByHost(target);
        return { target, by: 'name', to: 'agent', kind: 'invokes', line: index + 1, tentative };
      }),
    ),
};
