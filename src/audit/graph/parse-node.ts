import { sha256 } from '../../base/digest.js';
import { parseFrontMatter, type ReadFrontMatter, unreadableFrontMatter } from './front-matter.js';

export interface ParsedNode extends ReadFrontMatter {
  body: string;
  /** The line of the file on which the body begins. */
  bodyLine: number;
  bodyHash: string;
  frontmatterHash: string;
  /** The allowlist. Null when the file sets none; an empty list allows nothing. */
  tools: string[] | null;
  /** What is approved in advance. */
  allowedTools: string[] | null;
}

/** Front matter that has been parsed, by its hash. */
export type KnownFrontMatter = Map<string, ReadFrontMatter>;

const fenced = /^\s*?^---[ \t]*\n([\s\S]*?)^(?:---|\.\.\.)[ \t]*(?:\n|$)/my;
const unclosed = /^\s*?^---[ \t]*\n[\w-]+:/my;
const neverClosed = unreadableFrontMatter('the front matter has no closing --- line');

/**
 * Reads the text of one Markdown file, and never throws. A byte-order mark and CRLF change nothing, hashes included.
 * `known` spares parsing the same YAML again, and is added to.
 */
export function parseNode(text: string, known?: KnownFrontMatter): ParsedNode {
  const clean = text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  const [head = '', yaml = ''] = matchAtStart(fenced, clean) ?? [];
  const body = clean.slice(head.length);
  const frontmatterHash = sha256(yaml);
  const read = known?.get(frontmatterHash) ?? parseFrontMatter(yaml);
  known?.set(frontmatterHash, read);
  const isUnclosed = head === '' && matchAtStart(unclosed, clean) !== null;
  const { frontmatter, problem, areToolsKnown } = isUnclosed ? neverClosed : read;
  return {
    frontmatter,
    problem,
    areToolsKnown,
    body,
    bodyLine: head.split('\n').length,
    bodyHash: sha256(body),
    frontmatterHash,
    tools: toolList(frontmatter.tools),
    allowedTools: toolList(frontmatter.allowedTools ?? frontmatter['allowed-tools'] ?? frontmatter.allowed_tools),
  };
}

function matchAtStart(pattern: RegExp, text: string): RegExpExecArray | null {
  pattern.lastIndex = 0;
  return pattern.exec(text);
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
