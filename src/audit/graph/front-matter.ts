import { messageOf } from '../../base/errors.js';
import { oddSpace } from '../../base/typing-slips.js';
import { parse } from '../../base/yaml.js';

export type FrontMatter = Record<string, unknown>;

export interface ReadFrontMatter {
  /** Where the YAML is broken, the fields that could be made out. */
  frontmatter: FrontMatter;
  /** What is wrong with it. */
  problem: string | null;
  /** False if the problem may hide or alter a tool list. Unknown tools are not the same as absent ones. */
  areToolsKnown: boolean;
}

/** The YAML parser takes quadratic time over the keys of one mapping. */
const mostCharacters = 64 * 1024;
const mostFieldsRecovered = 200;
const fieldStart = /^(?=[\w-]+:(?:\s|$))/m;
/** People write these as plain prose, colons and brackets included, and their agents accept it. */
const proseFields = ['description', 'argument-hint', 'when_to_use', 'when-to-use'];

/** Claude Code's own manual writes `argument-hint: [file] [format]`, so that is no mistake. */
const bracketedHint = /^(argument-hint:[ \t]+)(\[.*)$/m;

/** A special space at the top is surely a mistake. An indented one may be text, so it counts only in broken YAML. */
const oddAtTop = new RegExp(String.raw`^([\w-]+:)?${oddSpace.pattern.source}`, 'u');
const oddIndented = new RegExp(String.raw`^ *([\w-]+:|-)?${oddSpace.pattern.source}`, 'u');

function quoteHint(line: string, field: string, hint: string): string {
  return hint.includes(']') && !mappingIfValid(line) ? field + JSON.stringify(hint.trim()) : line;
}

export function unreadableFrontMatter(problem: string): ReadFrontMatter {
  return { frontmatter: {}, problem, areToolsKnown: false };
}

export function parseFrontMatter(yaml: string): ReadFrontMatter {
  if (yaml.length > mostCharacters) {
    return unreadableFrontMatter('the front matter is larger than 64 KiB');
  }
  const read = parseAsWritten(yaml);
  const misplaced = read.problem ? oddIndented : oddAtTop;
  const index = yaml.split('\n').findIndex((line) => misplaced.test(line));
  if (index === -1) {
    return read;
  }
  const problem = `line ${index + 2} has ${oddSpace.what} where YAML needs a plain one`;
  return { ...parseAsWritten(yaml.split(oddSpace.pattern).join(' ')), problem };
}

function parseAsWritten(yaml: string): ReadFrontMatter {
  try {
    // The blank line stands for the opening fence, so that an error names the line of the file.
    const frontmatter = yaml === '' ? {} : mappingIn(`\n${yaml.replace(bracketedHint, quoteHint)}`);
    return frontmatter
      ? { frontmatter, problem: null, areToolsKnown: true }
      : unreadableFrontMatter('the front matter is not a mapping of names to values');
  } catch (error) {
    const [cause = ''] = messageOf(error).split(/:?\n/);
    return recoverFields(yaml, `the front matter is not valid YAML: ${cause}`);
  }
}

function mappingIn(yaml: string): FrontMatter | undefined {
  const value = parse(yaml, { merge: true, logLevel: 'error' });
  return typeof value === 'object' && !Array.isArray(value) ? JSON.parse(JSON.stringify(value ?? {})) : undefined;
}

function mappingIfValid(yaml: string): FrontMatter | undefined {
  try {
    return mappingIn(yaml);
  } catch {
    return undefined;
  }
}

/** Reads each field by itself, so that one mistake doesn't cost a node its name and tools. */
function recoverFields(yaml: string, problem: string): ReadFrontMatter {
  const sources = yaml.split(fieldStart);
  if (sources.length > mostFieldsRecovered) {
    return unreadableFrontMatter(problem);
  }
  const fields = new Map<string, unknown>();
  let areToolsKnown = true;
  for (const source of sources) {
    const read = mappingIfValid(source) ?? asProse(source);
    areToolsKnown &&= read !== undefined || !/tools/i.test(source);
    for (const [name, value] of Object.entries(read ?? {})) {
      areToolsKnown &&= !(fields.has(name) && /tools$/i.test(name));
      fields.set(name, fields.get(name) ?? value);
    }
  }
  return { frontmatter: Object.fromEntries(fields), problem, areToolsKnown };
}

/** Takes a field that is not YAML as plain text, unless a later line looks like a mistyped or indented tool list. */
function asProse(source: string): FrontMatter | undefined {
  const [, name = '', text = ''] = /^([\w-]+):(.*)$/s.exec(source) ?? [];
  const hidesTools = /\n[ \t"']*[\w-]*tools[ \t"']*[:=]/i.test(text);
  return proseFields.includes(name) && !hidesTools ? { [name]: text.trim() } : undefined;
}
