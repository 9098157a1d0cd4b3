/**
 * The lines of a Markdown body, with fenced code and comments blanked so that line numbers still hold. People put
 * fences inside a fence of Markdown without lengthening the outer one, and an agent reads them as nested.
 */
export function proseLines(body: string): string[] {
  const open: { marks: string; language: string }[] = [];
  const lines = body.split('\n').map((line) => {
    const [, marks, rest = ''] = /^[\s>]*(`{3,}(?!`)|~{3,})(.*)$/.exec(line) ?? [];
    const fence = open.at(-1);
    if (marks !== undefined && !(marks.startsWith('`') && rest.includes('`'))) {
      const language = rest.trim();
      if (!fence || (language !== '' && marks === fence.marks && /^(markdown|md)\b/.test(fence.language))) {
        open.push({ marks, language });
      } else if (language === '' && marks.startsWith(fence.marks)) {
        open.pop();
      }
    }
    return fence || open.length > 0 ? '' : line;
  });
  const uncommented = lines.join('\n').replace(/(?<!`)<!--[\s\S]*?(?:-->|$)/g, (comment) => comment.replace(/.+/g, ''));
  return uncommented.split('\n');
}

export function withoutCodeSpans(line: string): string {
  return line.replace(/``[^\n]{1,1000}?``|`[^`]*`/g, ' ');
}
