/** Hides secrets. It follows every removal of characters, which can join one up, and precedes every cut, which can halve one. */
export type Mask = (text: string) => string;

interface Sentence {
  text: string;
  isHeading: boolean;
  /** Whether it has the first line to itself, as the subject that an agent is asked for does. */
  isFirstLine: boolean;
}

const linesSearched = 12;

/** Sentences that don't say what changed. */
const smallTalk = [
  // Cheers, announcements, test results and trailers.
  /^(all )?(done|perfect|great|excellent|good|ok(ay)?|sure|success|summary|here('s| is| are)|let me|now|i'll|will)\b/i,
  /^(all|both|the|every(thing)?)?\s*(\d+ )?(the )?(tests?|checks?|test suite)?\s*(is |are )?(now )?(pass(es|ed|ing)?|green)\b(\W*$| (now|again))/i,
  /^\w+(-\w+)+\s*:/,
  /[:?]$/,
  // The search, and what it found.
  /^(found|identified|located|spotted|noticed|discovered|traced|tracked|diagnosed|investigated|looked|looking|examined|inspected|reviewed|analy[sz]ed|reproduced|(re-?)?ran|checked|verified|confirmed|see|think|understand)\b/i,
  /^(what|why|how|root cause|cause:|problem:|diagnosis)(?![\w-])/i,
  /^(the|this|that|it|there)\b(?!.* (now|no longer) )/i,
  // A change of nothing in particular.
  /^(fix(ed)?|(re)?solved?|repair(ed)?|made|applied) (it|this|that|(the|a|this) (bug|issue|problem|error|fix|changes?))$/i,
  /^((changes?|fix(es)?|updates?) (made|applied|summary|details)|(changed|updated|modified) files)$/i,
];

const verbOfChange =
  /^((add|adjust|allow|avoid|bump|convert|correct|document|extract|fix|guard|implement|prevent|refactor|repair|revert|start|switch)(ed)?|(chang|creat|delet|disabl|enabl|handl|improv|mov|rais|remov|renam|replac|restor|updat|upgrad|us)ed?|drop(ped)?|stop(ped)?|make|made|rewrite|rewrote|set)\b/i;

/** The first line if it reads like a subject. Otherwise a sentence that begins with a verb of change is preferred. */
export function sentenceOfChange(sentences: Sentence[]): string | undefined {
  const telling = sentences.filter(
    ({ text, isHeading }) =>
      (text.includes(' ') || /[^\0-\u2e7f]{4}/.test(text)) &&
      !smallTalk.some((talk) => talk.test(text)) &&
      (!isHeading || verbOfChange.test(text)),
  );
  return (telling.find(({ text, isFirstLine }) => isFirstLine || verbOfChange.test(text)) ?? telling[0])?.text;
}

/** The sentences of the first lines of prose, without their Markdown. */
export function sentencesOf(text: string, mask: Mask): Sentence[] {
  const prose = text.replace(/^```[\s\S]*?(^```|$(?![\s\S]))/gm, '').trim();
  const lines = prose.split(/[\r\n]+/).slice(0, linesSearched);
  return lines.flatMap((line, index) => {
    const isHeading = /^\s*(#+\s|\*\*[^*]+\*\*\s*$)/.test(line) || /^(=+|-+)\s*$/.test(lines[index + 1] ?? '');
    const texts = withoutMarkdown(line, mask)
      .split(/(?<=[.!?]) (?=\p{Lu})/u)
      .map(asSubject)
      .filter(Boolean);
    return texts.map((sentence) => ({ text: sentence, isHeading, isFirstLine: index === 0 && texts.length === 1 }));
  });
}

function withoutMarkdown(line: string, mask: Mask): string {
  // Three stars are a mask.
  const unmarked = mask(line.replace(/\*{2,}|`/g, (mark) => (mark.length > 2 ? '***' : '')));
  return mask(unmarked.replace(/\s+/g, ' ')).replace(
    /^[^\p{L}\p{N}]*(\d+\. )?((commit )?(subject|summary|message): )?/iu,
    '',
  );
}

function asSubject(sentence: string): string {
  return sentence
    .trim()
    .replace(/[.!]+$/, '')
    .replace(/^(?:I|We)(?:['’]ve| have)? (\p{L})/u, (_all, first: string) => first.toUpperCase())
    .replace(/^((fixup|squash|amend)!\s*)+/i, '');
}
