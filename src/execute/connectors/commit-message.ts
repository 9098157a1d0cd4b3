import { stripVTControlCharacters } from 'node:util';
import { printable, printableLines } from '../../base/printable.js';
import { formatCount } from '../../base/quantities.js';
import { commandText } from '../../base/shell-words.js';
import { shortened } from '../../base/shortened.js';
import type { Check } from '../../protocol/plan.js';
import type { AgentUsage, RunResult } from '../../protocol/records.js';
import { occurrenceTrailer } from '../../workspace/git/branch-line.js';

/** What a commit says of a run. Secrets are masked in it already, because a cut could leave half of one. */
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
}

const longest = { subject: 72, slug: 48, summary: 6000, line: 200 };
const checksListed = 20;
const linesSearched = 12;

/** Sentences of an answer that don't say what changed: cheers, test results, announcements and trailers. */
const smallTalk = [
  /^(all )?(done|perfect|great|excellent|good|ok(ay)?|sure|success|summary|here('s| is| are)|let me|now|i'll|i will)\b/i,
  /^(all|both|the|every(thing)?)?\s*(\d+ )?(the )?(tests?|checks?|test suite)?\s*(is |are )?(now )?(pass(es|ed|ing)?|green)\b(\W*$| (now|again))/i,
  /^\w+(-\w+)+\s*:/,
  /:$/,
];

/** The first sentence of the agent's answer that reads like a subject, or else the aim, or else the changed files. */
export function subjectOf({ answer, aim, result }: Pick<Work, 'answer' | 'aim' | 'result'>): string {
  const saysSomething = (sentence: string) =>
    (sentence.includes(' ') || /[^\0-\u2e7f]{4}/.test(sentence)) && !smallTalk.some((talk) => talk.test(sentence));
  const chosen = sentencesOf(answer ?? '').find(saysSomething) ?? sentencesOf(aim ?? '')[0] ?? describeFiles(result);
  const subject = withoutDirectives(printable(chosen))
    .replace(/^((fixup|squash|amend)!\s*)+/, '')
    .replace(/^I(?:'ve| have)? (\p{L})/u, (_all, first: string) => first.toUpperCase());
  return subject.length > longest.subject ? `${wholeWords(subject, longest.subject - 1, ' ')}…` : subject;
}

/** The end of a branch's name: lower-case ASCII words, which git and every disk take. Empty if the text has none. */
export function slugOf(text: string): string {
  const letters = text.normalize('NFKD').replace(/[\p{M}'’]/gu, '');
  return wholeWords((letters.toLowerCase().match(/[a-z0-9]+/g) ?? []).join('-'), longest.slug, '-');
}

export function commitMessage(subject: string, { id, name, answer, usage, checks }: Work): string {
  const commands = checks.map(({ command }) => `- ${oneLine(commandText(command))}`);
  const more = commands.length > checksListed ? [`- and ${commands.length - checksListed} more`] : [];
  const facts = [subject !== printable(name) && `Run: ${oneLine(name)}`, usage && `Cost: ${describeCost(usage)}`];
  const paragraphs = [
    subject,
    answer?.trim() && `The agent's summary:\n\n${quoted(answer)}`,
    commands.length > 0 && ['Checks that passed:', ...commands.slice(0, checksListed), ...more].join('\n'),
    facts.filter(Boolean).join('\n'),
    `${occurrenceTrailer}: ${id}`,
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}

/** The sentences of the first lines of prose, without their Markdown. */
function sentencesOf(text: string): string[] {
  const prose = stripVTControlCharacters(text.slice(0, longest.summary)).replace(
    /^```[\s\S]*?(^```|$(?![\s\S]))/gm,
    '',
  );
  const lines = prose.split(/[\r\n]+/).slice(0, linesSearched);
  return lines
    .map((line) => line.replace(/\*\*|`/g, '').replace(/\s+/g, ' '))
    .map((line) => line.replace(/^[^\p{L}\p{N}]*(\d+\. )?((commit )?(subject|summary|message): )?/iu, ''))
    .flatMap((line) => line.split(/(?<=[.!]) (?=\p{Lu})/u))
    .map((sentence) => sentence.trim().replace(/[.!]+$/, ''))
    .filter(Boolean);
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
function quoted(answer: string): string {
  const text = printableLines(stripVTControlCharacters(answer).trim());
  const lines = withoutDirectives(shortened(text, longest.summary)).split('\n');
  return lines.map((line) => `> ${line}`.trimEnd()).join('\n');
}

/** Forges obey `[skip ci]` and "Closes #12" anywhere in a message. */
function withoutDirectives(text: string): string {
  return text
    .replace(/\[((?:skip|no)[ _-]\w+|\w+[ _-]skip)\]/gi, '($1)')
    .replace(/\b((?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)):? )([\w./-]{0,140}#\d+)/gi, '$1($2)');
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

function oneLine(text: string): string {
  return shortened(printable(text.trim()), longest.line);
}

function wholeWords(text: string, length: number, separator: string): string {
  const end = text.length > length ? text.lastIndexOf(separator, length) : length;
  return text.slice(0, end > length / 2 ? end : length).toWellFormed();
}
