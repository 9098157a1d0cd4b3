import { stripVTControlCharacters } from 'node:util';
import { printable, printableLines } from '../../base/printable.js';
import { formatCount } from '../../base/quantities.js';
import { commandText } from '../../base/shell-words.js';
import { shortened } from '../../base/shortened.js';
import type { Check } from '../../protocol/plan.js';
import type { AgentUsage, RunResult } from '../../protocol/records.js';
import { occurrenceTrailer } from '../../workspace/git/branch-line.js';
import { type Mask, sentenceOfChange, sentencesOf } from './answer-sentences.js';

/** What a commit says of a run. */
export interface Work {
  id: string;
  name: string;
  /** The plan's objective, or a reply's instruction. */
  aim?: string;
  /** The agent's last answer, and what its turns used. */
  answer?: string | null;
  usage?: AgentUsage;
  checks: Pick<Check, 'command'>[];
  result: Pick<RunResult, 'changes' | 'changed'>;
  mask: Mask;
}

const longest = { subject: 72, slug: 48, summary: 6000, line: 200 };
const checksListed = 20;

const issueVerb = /(?:clos|resolv)(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|(?:implement|reopen)(?:s|ed|ing)?/.source;
const issueReference = /[\w./-]{0,140}[#!]\d+|G[HL]-\d+|\S{1,300}?\/(?:issues|pulls?|work_items|merge_requests)\/\d+/
  .source;
const issueDirective = new RegExp(`\\b((?:${issueVerb})\\b[\\s:]*(?:issues?\\s*)?)(${issueReference})`, 'gi');

/** The sentence of the agent's answer that says what changed, or else the aim, or else the changed files. */
export function subjectOf({ answer, aim, result, mask }: Pick<Work, 'answer' | 'aim' | 'result' | 'mask'>): string {
  const read = (text?: string | null) => sentencesOf(withoutEscapes(text ?? '', mask).slice(0, longest.summary), mask);
  const chosen = sentenceOfChange(read(answer)) ?? read(aim)[0]?.text ?? describeFiles(result);
  const subject = withoutDirectives(mask(printable(chosen)));
  return subject.length > longest.subject ? `${wholeWords(subject, longest.subject - 1, ' ')}…` : subject;
}

/** The end of a branch's name: lower-case ASCII words, which git and every disk take. Empty if the text has none. */
export function slugOf(text: string, mask: Mask): string {
  const hyphenated = (words: string) => (words.match(/[a-z0-9]+/g) ?? []).join('-');
  const letters = mask(
    withoutEscapes(text, mask)
      .normalize('NFKD')
      .replace(/[\p{M}'’]/gu, ''),
  );
  const slug = hyphenated(mask(hyphenated(mask(letters.toLowerCase()))));
  return wholeWords(slug, longest.slug, '-');
}

export function commitMessage(subject: string, { id, name, answer, usage, checks, mask }: Work): string {
  const oneLine = (text: string) =>
    withoutDirectives(shortened(printable(withoutEscapes(text, mask).trim()), longest.line));
  const commands = checks.map(({ command }) => `- ${oneLine(commandText(command))}`);
  const more = commands.length > checksListed ? [`- and ${commands.length - checksListed} more`] : [];
  const facts = [subject !== printable(mask(name)) && `Run: ${oneLine(name)}`, usage && `Cost: ${describeCost(usage)}`];
  const paragraphs = [
    subject,
    answer?.trim() && `The agent's summary:\n\n${quoted(answer, mask)}`,
    commands.length > 0 && ['Checks that passed:', ...commands.slice(0, checksListed), ...more].join('\n'),
    facts.filter(Boolean).join('\n'),
    `${occurrenceTrailer}: ${id}`,
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}

function withoutEscapes(text: string, mask: Mask): string {
  return mask(stripVTControlCharacters(mask(text)));
}

function describeFiles({ changes, changed }: Work['result']): string {
  const [first, second] = changes;
  if (!first) {
    return 'Undo the earlier changes';
  }
  const isAlike = changes.every(({ change }) => change === first.change);
  const verb = { added: 'Add', deleted: 'Remove', modified: 'Update' }[isAlike ? first.change : 'modified'];
  const others = changed === 2 ? second?.path : changed > 2 && formatCount(changed - 1, 'other file');
  return `${verb} ${first.path}${others ? ` and ${others}` : ''}`;
}

/** No line of a quotation is a trailer, a comment or the start of a patch to git. */
function quoted(answer: string, mask: Mask): string {
  const text = mask(printableLines(withoutEscapes(answer, mask).trim()));
  const lines = withoutDirectives(shortened(text, longest.summary)).split('\n');
  return lines.map((line) => `> ${line}`.trimEnd()).join('\n');
}

/** Forges obey `[skip ci]` and "Closes #12" anywhere in a message. */
function withoutDirectives(text: string): string {
  return text
    .replace(/\[((?:skip|no)[ _-]\w+|\w+[ _-]skip)\]/gi, '($1)')
    .replace(/\*{3}(NO_CI)\*{3}/gi, '($1)')
    .replace(issueDirective, '$1($2)');
}

/** A turn with no report is charged its reservation, which is no measure of what it cost. */
function describeCost({ cost_usd, tokens }: AgentUsage): string {
  const amount = ({ reported, estimated, unknown }: AgentUsage['tokens'], spell: (known: number) => string) =>
    reported + estimated > 0 &&
    `${unknown > 0 ? 'at least ' : estimated > 0 ? 'about ' : ''}${spell(reported + estimated)}`;
  const dollars = amount(cost_usd, (usd) => `$${usd.toFixed(usd < 0.1 ? 4 : 2)}`);
  const count = amount(tokens, (known) => `${known.toLocaleString('en-US')} tokens`);
  return `${dollars || 'not reported'}${count ? ` (${count})` : ''}`;
}

function wholeWords(text: string, length: number, separator: string): string {
  const end = text.length > length ? text.lastIndexOf(separator, length) : length;
  return text.slice(0, end > length / 2 ? end : length).toWellFormed();
}
