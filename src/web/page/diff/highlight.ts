import type { RootContent } from 'hast';
import { common, createLowlight } from 'lowlight';

export interface Token {
  text: string;
  className?: string;
}

const highlighter = createLowlight(common);
/** Minified code would hold the page up. */
const mostCharacters = 40_000;

/** The tokens of each line. The language is that of the path's extension, or of its name, as for a Makefile. */
export function highlight(path: string, lines: string[]): Token[][] {
  const [language, text] = [path.split(/[./]/).at(-1) ?? '', lines.join('\n')];
  if (!highlighter.registered(language) || text.length > mostCharacters) {
    return lines.map((line) => [{ text: line }]);
  }
  const tokens: Token[][] = [[]];
  const visit = (node: RootContent, className?: string) => {
    if (node.type === 'element') {
      for (const child of node.children) {
        visit(child, (node.properties.className as string[]).join(' '));
      }
    } else if (node.type === 'text') {
      const [first = '', ...later] = node.value.split('\n');
      tokens.at(-1)?.push({ text: first, className });
      tokens.push(...later.map((piece) => [{ text: piece, className }]));
    }
  };
  for (const node of highlighter.highlight(language, text).children) {
    visit(node);
  }
  return tokens;
}
