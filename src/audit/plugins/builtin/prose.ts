interface Fence {
  marks: string;
  language: string;
  /** It has no language, but stands as an opening fence does: after an introduction, and directly before its text. */
  seemsToOpen: boolean;
}

/** Whether a fence with the same marks as the open one begins a block inside it. */
type Nesting = (inner: Fence, outer: Fence) => boolean;

const isMarkdown = ({ language }: Fence) => /^(markdown|md)\b/.test(language);
const surelyNests: Nesting = (inner, outer) => inner.language !== '' && isMarkdown(outer);
const mayNest: Nesting = (inner, outer) => inner.language !== '' || (inner.seemsToOpen && isMarkdown(outer));

/**
 * The lines of a Markdown body, with fenced code and comments blanked so that line numbers still hold. People put
 * fences inside a fence without lengthening the outer one, and an agent reads them as nested. The freer reading of
 * that is taken only if it closes every fence.
 */
export function proseLines(body: string): string[] {
  const all = body.split('\n');
  const free = outsideFences(all, mayNest);
  const { lines } = free.isClosed ? free : outsideFences(all, surelyNests);
  const uncommented = lines.join('\n').replace(/(?<!`)<!--[\s\S]*?(?:-->|$)/g, (comment) => comment.replace(/.+/g, ''));
  return uncommented.split('\n');
}

function outsideFences(all: string[], nests: Nesting) {
  const open: Fence[] = [];
  const lines = all.map((line, index) => {
    const [fence, outer] = [fenceAt(all, index), open.at(-1)];
    if (fence && (!outer || (fence.marks === outer.marks && nests(fence, outer)))) {
      open.push(fence);
    } else if (outer && fence?.language === '' && fence.marks.startsWith(outer.marks)) {
      open.pop();
    }
    return outer || fence ? '' : line;
  });
  return { lines, isClosed: open.length === 0 };
}

function fenceAt(lines: string[], index: number): Fence | undefined {
  const [, marks, rest = ''] = /^[\s>]*(`{3,}(?!`)|~{3,})(.*)$/.exec(lines[index] ?? '') ?? [];
  if (marks === undefined || (marks.startsWith('`') && rest.includes('`'))) {
    return undefined;
  }
  const [before = '', after = ''] = [lines[index - 1]?.trim(), lines[index + 1]?.trim()];
  return { marks, language: rest.trim(), seemsToOpen: after !== '' && /^$|^#+ |:\*{0,2}$/.test(before) };
}

export function withoutCodeSpans(line: string): string {
  return line.replace(/``[^\n]{1,1000}?``|`[^`]*`/g, ' ');
}
