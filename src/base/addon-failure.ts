import { shellQuote } from './shell-words.js';

/** The major version of Node, by its NODE_MODULE_VERSION. */
const majors: Record<string, number> = { 115: 20, 120: 21, 127: 22, 131: 23, 137: 24, 141: 25 };

/** Explains Node's refusal to load SQLite's addon, which is built for one major version. Undefined for other errors. */
export function addonFailure(text: string): { message: string; hint: string } | undefined {
  const directory = /'(.*)\/node_modules\/better-sqlite3\/.*\.node'/.exec(text)?.[1];
  const [built, running] = Array.from(text.matchAll(/NODE_MODULE_VERSION (\d+)/g), ([, number = '']) =>
    majors[number] ? `Node ${majors[number]}` : `a Node of module version ${number}`,
  );
  // A process that tries again is told only this.
  const isRepeated = text.startsWith('Module did not self-register');
  if (directory === undefined || !(running || isRepeated)) {
    return undefined;
  }
  const [first, second] = [built ?? 'another version of Node', running ?? 'this one'];
  const rebuild = `npm rebuild --prefix ${shellQuote(directory)} better-sqlite3`;
  return {
    message: `sal was installed under ${first}, and its SQLite addon doesn't load under ${second}.`,
    hint: `Run \`sal daemon stop\`, then \`${rebuild}\`, or install sal again. Or go back to ${built ?? 'that version'}.`,
  };
}
