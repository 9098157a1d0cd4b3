/*
 * Runs the regular expressions that picomatch makes of globs. V8 backtracks, which takes years for `*a*a*a*a*a*a*b`
 * and a long name, and its linear engine has no lookahead. This search visits each state once for each position.
 */

type State =
  | { kind: 'end' }
  | { kind: 'atom'; atom: RegExp; next: State }
  | { kind: 'fork'; branches: State[] }
  | { kind: 'lookahead'; start: State; isWanted: boolean; next: State };

/** A part of an expression, which makes its states once it is told what follows it. */
type Part = (next: State) => State;

const token = /\((?:\?<?[:=!])?|[*+?]\??|\{1,2\}|\[(?:\\.|[^\]\\])*\]|\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|.)|./gs;
const end: State = { kind: 'end' };
const mostSteps = 300_000;

/** Returns a test like `expression.test`. Both may throw a RangeError, which says what is too much. */
export function boundedTest(expression: RegExp): (text: string) => boolean {
  const start = parseAlternatives((expression.source.match(token) ?? []).reverse())(end);
  return (text) => new Search(text).reachesEnd(start, 0);
}

/** `tokens` has the next one last. */
function parseAlternatives(tokens: string[]): Part {
  const alternatives: Part[][] = [[]];
  for (let text = tokens.pop(); text !== undefined && text !== ')'; text = tokens.pop()) {
    const parts = alternatives.at(-1) as Part[];
    if (text === '|') {
      alternatives.push([]);
    } else {
      parts.push(/^([*+?]|\{1)/.test(text) ? repeated(parts.pop() as Part, text) : parsePart(text, tokens));
    }
  }
  return (next) => ({
    kind: 'fork',
    branches: alternatives.map((parts) => parts.reduceRight((following, part) => part(following), next)),
  });
}

function parsePart(text: string, tokens: string[]): Part {
  if (/^(\(\?<|\\[1-9])/.test(text)) {
    throw new RangeError('it refers back to earlier text');
  }
  if (!text.startsWith('(')) {
    const atom = new RegExp(text, 'y');
    return (next) => ({ kind: 'atom', atom, next });
  }
  const group = parseAlternatives(tokens);
  const isLookahead = text === '(?=' || text === '(?!';
  return isLookahead ? (next) => ({ kind: 'lookahead', start: group(end), isWanted: text === '(?=', next }) : group;
}

/** `{1,2}` is the only count that picomatch writes. */
function repeated(part: Part, [quantifier]: string): Part {
  if (quantifier === '{') {
    return (next) => part(repeated(part, '?')(next));
  }
  return (next) => {
    const fork: State = { kind: 'fork', branches: [next] };
    const once = part(quantifier === '?' ? next : fork);
    fork.branches.push(once);
    return quantifier === '+' ? once : fork;
  };
}

class Search {
  #steps = 0;

  constructor(private readonly text: string) {}

  reachesEnd(start: State, from: number): boolean {
    const visited = new Map<State, Set<number>>();
    const open: [State, number][] = [[start, from]];
    for (let place = open.pop(); place; place = open.pop()) {
      const [state, position] = place;
      if (++this.#steps > mostSteps) {
        throw new RangeError('it takes too long to match');
      }
      if (state.kind === 'end') {
        return true;
      }
      if (state.kind === 'atom') {
        state.atom.lastIndex = position;
        if (state.atom.test(this.text)) {
          open.push([state.next, state.atom.lastIndex]);
        }
      } else if (state.kind === 'lookahead') {
        if (this.reachesEnd(state.start, position) === state.isWanted) {
          open.push([state.next, position]);
        }
      } else if (!visited.get(state)?.has(position)) {
        visited.set(state, (visited.get(state) ?? new Set<number>()).add(position));
        for (const branch of state.branches) {
          open.push([branch, position]);
        }
      }
    }
    return false;
  }
}
