/** The lines of a Markdown body, with fenced code and comments blanked so that line numbers still hold. */
export function proseLines(body: string): string[] {
  let fence: string | undefined;
  const lines = body.split('\n').map((line) => {
    const [, marks, rest = ''] = /^[\s>]*(`{3,}(?!`)|~{3,})(.*)$/.exec(line) ?? [];
    const wasInside = fence !== undefined;
    if (fence === undefined && !(marks?.startsWith('`') && rest.includes('`'))) {
      fence = marks;
    } else if (fence !== undefined && marks?.startsWith(fence) && rest.trim() === '') {
      fence = undefined;
    }
    return wasInside || fence !== undefined ? '' : line;
  });
  const uncommented = lines.join('\n').replace(/(?<!`)<!--[\s\S]*?(?:-->|$)/g, (comment) => comment.replace(/.+/g, ''));
  return uncommented.split('\n');
}

export function withoutCodeSpans(line: string): string {
  return line.replace(/``[^\n]{1,1000}?``|`[^`]*`/g, ' ');
}
