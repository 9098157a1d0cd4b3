import { firstFew } from './shortened.js';

/** An issue's message, after its files and line unless it names them itself, as those of the built-in rules do. */
export function placedMessage({ message, nodes, line }: { message: string; nodes: string[]; line?: number }): string {
  const namesLine = line === undefined || new RegExp(`(:|line )${line}\\b`).test(message);
  if (nodes.length === 0 || (namesLine && nodes.every((path) => message.includes(path)))) {
    return message;
  }
  const places = nodes.map((path, index) => (index === 0 && line ? `${path}:${line}` : path));
  return `${firstFew(places, 3)}: ${message}`;
}
