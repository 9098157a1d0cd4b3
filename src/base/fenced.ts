/** Text in a Markdown fence that nothing inside can close. */
export function fenced(text: string, language = ''): string {
  const longestRun = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longestRun + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}
