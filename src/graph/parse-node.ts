import { parse } from 'yaml';
import { sha256 } from '../base/digest.js';
import { messageOf } from '../base/errors.js';

export type FrontMatter = Record<string, unknown>;

export interface ParsedNode {
  /** Empty when there is none, or when it can't be read. */
  frontmatter: FrontMatter;
  body: string;
  /** The line of the file on which the body begins. */
  bodyLine: number;
  bodyHash: string;
  frontmatterHash: string;
  /** The allowlist. Null when the file sets none; an empty list allows nothing. */
  tools: string[] | null;
  /** What is approved in advance. */
  allowedTools: string[] | null;
  /** Why the front matter can't be read. Its `tools` are then unknown, which is not the same as absent. */
  problem: string | null;
}

const fenced = /^\s*?^---[ \t]*\n([\s\S]*?)^(?:---|\.\.\.)[ \t]*(?:\n|$)/my;
const unclosed = /^\s*?^---[ \t]*\n[\w-]+:/my;
/** The YAML parser takes quadratic time over the keys of one mapping. */
const mostFrontMatterCharacters = 64 * 1024;

/**
 * Reads the text of one Markdown file, and never throws. A byte-order mark and CRLF change nothing, hashes included.
 * `known` may supply front matter that was parsed before, by its hash.
 */
export function parseNode(text: string, known?: (hash: string) => FrontMatter | undefined): ParsedNode {
  const clean = text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  const [head = '', yaml = ''] = matchAtStart(fenced, clean) ?? [];
  const body = clean.slice(head.length);
  const frontmatterHash = sha256(yaml);
  const earlier = known?.(frontmatterHash);
  const { frontmatter, problem } = earlier ? { frontmatter: earlier, problem: null } : parseFrontMatter(yaml);
  const isUnclosed = head === '' && matchAtStart(unclosed, clean) !== null;
  return {
    frontmatter,
    body,
    bodyLine: head.split('\n').length,
    bodyHash: sha256(body),
    frontmatterHash,
    tools: toolList(frontmatter.tools),
    allowedTools: toolList(frontmatter.allowedTools ?? frontmatter['allowed-tools'] ?? frontmatter.allowed_tools),
    problem: isUnclosed ? 'the front matter has no closing --- line' : problem,
  };
}

function matchAtStart(pattern: RegExp, text: string): RegExpExecArray | null {
  pattern.lastIndex = 0;
  return pattern.exec(text);
}

function parseFrontMatter(yaml: string): Pick<ParsedNode, 'frontmatter' | 'problem'> {
  if (yaml.length > mostFrontMatterCharacters) {
    return { frontmatter: {}, problem: 'the front matter is larger than 64 KiB' };
  }
  try {
    // The blank line stands for the opening fence, so that an error names the line of the file.
    const value = yaml === '' ? null : parse(`\n${yaml}`, { merge: true, logLevel: 'error' });
    if (typeof value !== 'object' || Array.isArray(value)) {
      return { frontmatter: {}, problem: 'the front matter is not a mapping of names to values' };
    }
    return { frontmatter: JSON.parse(JSON.stringify(value ?? {})), problem: null };
  } catch (error) {
    const [firstLine = ''] = messageOf(error).split('\n');
    return { frontmatter: {}, problem: `the front matter is not valid YAML: ${firstLine.replace(/:$/, '')}` };
  }
}

/** From a list, a mapping of names to booleans, or a string such as `Read, Bash(git add *)`. */
function toolList(value: unknown): string[] | null {
  if (value === undefined || value === null) {
    return null;
  }
  const isMapping = typeof value === 'object' && !Array.isArray(value);
  const items = isMapping ? Object.entries(value).flatMap(([name, on]) => (on === true ? [name] : [])) : [value].flat();
  return [...new Set(items.flatMap((item) => (typeof item === 'string' ? splitTools(item) : [])))];
}

/** Commas and spaces separate tools, except inside the brackets of a pattern. */
function splitTools(text: string): string[] {
  const tools = [''];
  let depth = 0;
  for (const character of text.replace(/(?<=\w)[ \t]+\(/g, '(')) {
    depth = Math.max(0, depth + Number(character === '(') - Number(character === ')'));
    if (depth === 0 && /[\s,]/.test(character)) {
      tools.push('');
    } else {
      tools[tools.length - 1] += character;
    }
  }
  return tools.filter((tool) => tool !== '');
}
