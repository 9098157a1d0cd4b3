import { distance } from 'fastest-levenshtein';

/**
 * Whether `written` looks like a slip for `real`, rather than another word. The shorter a word, the more words lie one
 * edit from it: `state` and `stats`, `test` and `tests`, `step-1` and `step-2`.
 */
export function isNearMiss(written: string, real: string): boolean {
  const stem = (word: string) => word.replace(/\d+/g, '').replace(/e?s$|e[dr]?$/, '');
  const edits = distance(written, real);
  if (edits === 0 || edits > 2 || real.length < 4) {
    return false;
  }
  if (stem(written) === stem(real) && !real.startsWith(written)) {
    return false;
  }
  if (real.startsWith(written)) {
    return edits === 1 && written.length >= 7 && !/[s\d]$/.test(real);
  }
  const isSwap = [...written].sort().join() === [...real].sort().join();
  const shortest = written.length === real.length ? 7 : 5;
  return isSwap || (edits === 1 && real.length >= shortest && !written.startsWith(real));
}

/** Names, kept so that a search for a near miss looks at few of them. */
export class Spellings {
  readonly #alike = new Map<string, Set<string>>();
  readonly #found = new Map<string, string | undefined>();

  /** `group` keeps apart names that can't stand for each other. */
  add(group: string, name: string): void {
    const key = keyOf(group, name, name.length);
    this.#alike.set(key, (this.#alike.get(key) ?? new Set<string>()).add(name));
  }

  nearMiss(group: string, written: string): string | undefined {
    return this.#search(group, written, isNearMiss);
  }

  /** Too loose to show that a word was meant as a link, but worth suggesting for one that surely was. */
  similar(group: string, written: string): string | undefined {
    return this.#search(group, written, isSimilar);
  }

  #search(group: string, written: string, isMatch: typeof isNearMiss): string | undefined {
    const key = `${isMatch.name}\0${group}\0${written}`;
    if (!this.#found.has(key)) {
      const candidates = [0, 1, -1].flatMap((more) => [
        ...(this.#alike.get(keyOf(group, written, written.length + more)) ?? []),
      ]);
      this.#found.set(
        key,
        candidates.find((real) => isMatch(written, real)),
      );
    }
    return this.#found.get(key);
  }
}

function isSimilar(written: string, real: string): boolean {
  return real.length >= 4 && distance(written, real) <= (real.length < 10 ? 1 : 2);
}

/** A slip is seldom in the first letter, and names that differ in their digits are different names. */
function keyOf(group: string, name: string, length: number): string {
  return `${group}\0${name[0]}${name.replace(/\D/g, '')} ${length}`;
}
