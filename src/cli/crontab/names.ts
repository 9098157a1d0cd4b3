import { basename } from 'node:path';
import type { CronJob } from './parse.js';

/** Commands that only prepare for the one that does the work, and programs that only start it. */
const preludes = /^(cd|test|\[|\.|source|export|sleep|command|umask)$/;
const wrappers =
  /^(flock|nice|ionice|timeout|env|sudo|nohup|chronic|exec|(ba|da|z)?sh|python[\d.]*|perl|php|node|ruby)$/;
const longestName = 40;

/** A name for each job, from its comment or else its command. No two are alike. */
export function namesOf(jobs: CronJob[]): string[] {
  const taken = new Set<string>();
  const lastCounts = new Map<string, number>();
  return jobs.map(({ comment = '', command }) => {
    const stem = slugOf(comment) || slugOf(programOf(command)) || 'job';
    let name = stem;
    for (let count = (lastCounts.get(stem) ?? 1) + 1; taken.has(name); count++) {
      name = `${stem}-${count}`;
      lastCounts.set(stem, count);
    }
    taken.add(name);
    return name;
  });
}

function programOf(command: string): string {
  const parts = command.split(/&&|\|\||[;|]/).map((part) => part.replace(/^[\s({]+/, '').split(/\s+/));
  const words = parts.find(([first = '']) => !preludes.test(first)) ?? [];
  const isIncidental = (word: string) => /^-|^\d+[smh]?$|^\w+=|\.lock$/.test(word) || wrappers.test(basename(word));
  return basename(words.find((word) => !isIncidental(word)) ?? words[0] ?? '').replace(/\.\w{1,4}$/, '');
}

function slugOf(text: string): string {
  const words =
    text
      .toLowerCase()
      .match(/[\p{L}\p{N}_]+/gu)
      ?.slice(0, longestName) ?? [];
  const fitting = words.filter(
    (_word, index) => index === 0 || words.slice(0, index + 1).join('-').length <= longestName,
  );
  return Array.from(fitting.join('-')).slice(0, longestName).join('');
}
